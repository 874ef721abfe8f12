"""OpenMP's threads do not spin on a busy machine, whether torch or flowfit is imported first."""

import os
import subprocess
import sys

import pytest

TEAM = """
import ctypes, os, time, torch
from flowfit.runtime.tuning import throttle_while_busy

def threads():
    return len(os.listdir("/proc/self/task"))

def shares():
    alone = threads()
    for share in (0.0, 0.5, 0.15, 0.0):
        yield share
        print(threads() > alone + 1 if share else settles(alone))

def settles(alone):
    return any(threads() <= alone or time.sleep(0.1) for _ in range(300))

throttle_while_busy(ctypes.CDLL("libgomp.so.1", os.RTLD_NOLOAD), shares())
"""


def run(code, **given):
    environment = {name: value for name, value in os.environ.items() if "MP_" not in name}
    environment |= {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2", **given}
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip()


@pytest.mark.skipif(sys.platform != "linux", reason="It is about GNU OpenMP.")
def test_an_idle_team_is_kept_only_while_the_machine_is_busy():
    assert run(TEAM, GOMP_SPINCOUNT="0").split() == ["True"] * 4


def test_the_users_own_policy_stands():
    code = "import os, flowfit; flowfit.FlowfitError; print(os.environ.get('GOMP_SPINCOUNT'))"
    assert (run(code), run(code, OMP_WAIT_POLICY="active")) == ("20000", "None")
