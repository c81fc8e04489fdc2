import os
import sys
from pathlib import Path

import pytest

# Kernels check no index in use, so every test runs with the checks on.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(autouse=True)
def _default_jobs():
    from lm.jobs import set_jobs

    yield
    set_jobs(None)
