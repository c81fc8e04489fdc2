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


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("egs/*/*.md"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)
