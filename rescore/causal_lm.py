"""The part of the public API that needs torch."""

from rescore.neural.causal_lm import CausalLm

__all__ = ["CausalLm"]
