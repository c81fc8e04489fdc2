import pytest

from lm.jobs import set_jobs


@pytest.fixture(autouse=True)
def _default_jobs():
    yield
    set_jobs(None)
