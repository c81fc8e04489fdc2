import itertools
import logging
import subprocess
import sys
from types import SimpleNamespace

from lm import jobs

from support import needs


def test_a_long_loop_logs_a_line_now_and_then(monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(jobs, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    monkeypatch.setattr(jobs, "_last_line", -100)
    assert list(jobs.progress(range(5), "short")) == [0, 1, 2, 3, 4]
    assert sum(jobs.progress(range(45), "long")) == 990
    assert caplog.messages == ["long: step 10 of 45, 10 s", "long: step 30 of 45, 30 s"]


@needs("torch")
def test_the_library_leaves_its_host_s_allocator_alone():
    code = "import sys, lm.torch_support; sys.exit('lm.allocator' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
