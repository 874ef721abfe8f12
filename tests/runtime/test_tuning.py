"""OpenMP's threads sleep between steps, whichever of torch and flowfit is imported first."""

import os
import subprocess
import sys

import pytest

IDLE = """
import time, torch, flowfit.runtime
values = torch.ones(1 << 18)
values.mul(2), time.sleep(0.2)
others = lambda: time.process_time() - time.thread_time()
spent = 0
for _ in range(50):
    values.mul(2)
    start = others()
    time.sleep(0.005)
    spent += others() - start
print(spent / 0.25)
"""


def run(code, **given):
    environment = {name: value for name, value in os.environ.items() if "MP_" not in name}
    environment |= {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2", **given}
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip()


@pytest.mark.skipif(sys.platform != "linux", reason="It is about GNU OpenMP.")
def test_threads_sleep_although_torch_came_first():
    assert float(run(IDLE)) < 0.2


def test_the_users_own_policy_stands():
    code = "import os, flowfit; flowfit.FlowfitError; print(os.environ.get('GOMP_SPINCOUNT'))"
    assert (run(code), run(code, OMP_WAIT_POLICY="active")) == ("20000", "None")
