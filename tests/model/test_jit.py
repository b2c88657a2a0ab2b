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
