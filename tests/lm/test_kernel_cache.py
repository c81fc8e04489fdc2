import os
import subprocess
import sys

import pytest

from support import ROOT, write

JOB = """
import logging
import settings
from settings import LIMIT, TABLE, helper
from lm.kernel import kernel

@kernel
def total():
    return LIMIT + TABLE[0] + settings.STEP + helper()

logging.basicConfig(level=logging.INFO)
print(total())
"""
SETTINGS = """
import os
import numpy as np
from lm.kernel import inline

LIMIT, FIRST, STEP, INNER = map(int, os.environ["CONSTANTS"])
TABLE = np.array([FIRST])

@inline
def helper():
    return INNER
"""


@pytest.fixture
def job(tmp_path):
    """Gives the kernel's result under four constants, and whether it was compiled."""
    write(tmp_path, **{"job.py": JOB, "settings.py": SETTINGS})

    def run(constants):
        env = os.environ | {"CONSTANTS": constants, "PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": ""}
        done = subprocess.run([sys.executable, tmp_path / "job.py"], env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return int(done.stdout), b"Compiling" in done.stderr

    return run


def test_a_changed_constant_is_noticed(job):
    assert job("0000") == (0, True)
    assert job("0000") == (0, False)
    for constants in "1000", "1100", "1110", "1111":
        assert job(constants) == (constants.count("1"), True)


def test_a_damaged_file_is_made_again(job, tmp_path):
    job("1234")
    (file,) = tmp_path.rglob("*.nbc")
    os.truncate(file, 0)
    assert job("1234") == (10, True)
    assert job("1234") == (10, False)


def test_cached_kernels_run_without_numba_and_beside_it(tmp_path):
    source = """
import sys
import numpy as np
from lm.kernel import kernel

@kernel
def doubled(pair):
    if pair[1] < 0:
        raise ValueError("negative")
    return pair[0] * pair[1], len(pair[0])

values = np.arange(6.0)
print(doubled((values, 2)), doubled((values[::2], 2)))
try:
    doubled((values, -1))
except ValueError as error:
    print(error, "numba" in sys.modules)
if sys.argv[1:]:
    print(doubled((values.astype(np.int32), 3))[0].sum(), doubled((values, 3))[0].sum())
"""
    write(tmp_path, **{"job.py": source})
    command, env = [sys.executable, tmp_path / "job.py"], os.environ | {"PYTHONPATH": str(ROOT)}
    cold = subprocess.check_output(command, env=env, text=True)
    warm = subprocess.check_output([*command, "more"], env=env, text=True)
    assert cold.endswith("(array([0., 4., 8.]), 3)\nnegative True\n")
    assert warm == cold.replace("True", "False") + "45 45.0\n"
