"""Building pretrained models with transformers, without running or fetching code."""

from typing import Any

from lm.torch_support import import_extra


def quiet_transformers() -> Any:
    transformers = import_extra("transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def safe_config(settings: dict[str, Any]) -> Any:
    """The configuration, less the settings by which transformers would fetch code or kernels."""

    def plain(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {
            key: plain(item)
            for key, item in value.items()
            if not key.startswith("_")
            and not key.endswith("_implementation")
            and key not in ("auto_map", "quantization_config", "transformers_weights")
        }

    if "model_type" not in settings:
        raise ValueError("it has no config.json with a model_type")
    if settings["model_type"] not in quiet_transformers().CONFIG_MAPPING:
        raise ValueError(f"transformers has no model of type {settings['model_type']!r}")
    return quiet_transformers().AutoConfig.for_model(**plain(settings))


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
