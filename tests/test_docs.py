"""The manual's `sh` and `python` blocks run, in page order, beside a copy of the example."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from speech import lay_out_whisper_page, needs_speech
from support import EXAMPLE, ROOT, needs

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MARKS = {"whisper.md": [needs_speech, needs("pyctcdecode")]}


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize(
    "page",
    [pytest.param(x, marks=MARKS.get(x.name, ()), id=x.name) for x in PAGES if blocks(x)],
)
def test_examples_run(page, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "data")
    if page.name == "whisper.md":
        lay_out_whisper_page(tmp_path)
    # Neighbouring blocks in one language are one script, so that they can share variables.
    scripts = []
    for language, code in blocks(page):
        if scripts and scripts[-1][0] == language:
            scripts[-1][1] += code
        else:
            scripts.append([language, code])
    for language, code in scripts:
        program = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
        env = os.environ | {"PYTHONPATH": str(ROOT)}
        done = subprocess.run(
            [*program, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
