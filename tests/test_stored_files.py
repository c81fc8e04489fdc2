"""What earlier releases stored still opens, and gives what it gave then."""

import json
import re
from pathlib import Path

import pytest
from data.make_stored import make_all, results

from lm import store

from support import ROOT, needs

NEURAL = needs("torch", "transformers")
FOLDERS = [
    pytest.param(folder, id=folder.name, marks=[NEURAL] * folder.name.endswith("neural"))
    for folder in sorted(Path(__file__).with_name("data").glob("format-*"))
]


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_format_version_gives_its_own_results(folder):
    expected, found = json.loads((folder / "expected.json").read_text()), results(folder)
    assert found.keys() == expected.keys()
    # Some CPUs run networks in bfloat16, and others do not.
    tolerance = {"rel": 0.01, "abs": 0.01} if folder.name.endswith("neural") else {"abs": 1e-3}
    for name, values in expected.items():
        assert found[name] == pytest.approx(values, **tolerance), name


@NEURAL
def test_a_file_of_every_kind_can_be_made(tmp_path, monkeypatch):
    sources = (
        path for name in ("lm", "classing", "rescore") for path in (ROOT / name).rglob("*.py")
    )
    kinds = {x for path in sources for x in re.findall(r'class .*kind="(.+)"', path.read_text())}
    headers, encode = [], store._encode
    monkeypatch.setattr(store, "_encode", lambda *xs: headers.append(encode(*xs)) or headers[-1])
    make_all(tmp_path / "format", tmp_path)
    assert kinds == {x for header, _ in headers for x in re.findall(r'"kind": "(.+?)"', header)}
