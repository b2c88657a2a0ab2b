import os
import subprocess
import sys

KERNELS = """
import numpy as np
from metasift.jit import kernel

@kernel
def doubled(values):
    return values * 2

@kernel
def total(values):
    return doubled(values).sum()
"""


def test_a_kernel_from_the_cache_runs_and_can_be_compiled_into_another(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)

    def run(*names):
        calls = "".join(f"print({n}(np.arange(3)), len({n}.stats.cache_hits));" for n in names)
        command = [sys.executable, "-c", f"from kernels import *; {calls}"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()

    assert run("doubled") == ["[0 2 4] 0"]
    assert run("doubled", "total") == ["[0 2 4] 1", "6 0"]
    assert run("total") == ["6 1"]


def test_only_a_run_that_compiles_says_so_and_only_on_a_terminal(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)

    def said(call, reader, writer):
        command = [sys.executable, "-c", f"from kernels import *; {call}"]
        subprocess.run(command, cwd=tmp_path, stderr=writer, check=True)
        os.write(writer, b".")
        return os.read(reader, 1000).count(b"compiling")

    assert said("total(np.ones(2))", *os.openpty()) == 1
    assert said("total(np.ones(2))", *os.openpty()) == 0
    assert said("total(np.ones(2, int))", *os.pipe()) == 0
