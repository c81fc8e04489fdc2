import pytest
from lattice_support import WORDS_TXT, random_archive

from support import write


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working folder with words.txt and the text archive lat."""
    monkeypatch.chdir(tmp_path)
    return write(tmp_path, **{"words.txt": WORDS_TXT, "lat": random_archive(0, count=30)})
