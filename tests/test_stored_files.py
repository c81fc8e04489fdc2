"""What earlier releases stored still opens, and gives what it gave then."""

import json
from pathlib import Path

import pytest
from data.make_stored import results


@pytest.mark.parametrize("version", [1])
def test_every_format_version_gives_its_own_results(version):
    folder = Path(__file__).parent / "data" / f"format-{version}"
    expected, found = json.loads((folder / "expected.json").read_text()), results(folder)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert found[name] == pytest.approx(values, abs=1e-3), name
