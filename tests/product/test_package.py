"""The package as others get it: the wheel, the names at its top, the graph, the GPU check."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import torch
from hatchling.builders.wheel import WheelBuilder

import flowfit
from flowfit import gpu_check
from flowfit.pipeline_registry import register_pipelines
from flowfit.project.config.loader import ConfigLoader
from flowfit.settings import CONFIG_LOADER_ARGS

ROOT = Path(__file__).parents[2]
LAYERS = ["raw", "intermediate", "primary", "model_input", "models", "model_output", "reporting"]

FROM_WHEEL = """
import sys
sys.path.insert(0, sys.argv.pop(1))
from flowfit.project.config.folders import SHIPPED_CONF
print(SHIPPED_CONF)
from flowfit.__main__ import main
main()
"""


def python(code, *arguments, folder=None):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_the_wheel_brings_its_own_settings_and_none_of_the_user(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        assert "flowfit/reports/page.html" in archive.namelist()
        assert not any("/local/" in name for name in archive.namelist())
    arguments = [str(tmp_path / "site"), "--pipeline=piv", "--env=paper", "--params=pases=32"]
    done = python(FROM_WHEEL, *arguments, folder=tmp_path)
    assert done.stdout.strip() == str(tmp_path / "site" / "flowfit" / "conf")
    assert done.stderr == "Error: There is no setting pases. Did you mean piv.passes?\n"


def test_importing_the_package_imports_nothing_heavy():
    assert python("import sys, flowfit; print('numpy' in sys.modules)").stdout == "False\n"


def test_the_gpu_check_needs_only_the_numerical_core():
    absent = ["kedro", "mlflow", "matplotlib", "pydantic", "openpiv", "pint", "h5py"]
    done = python(f"import sys; sys.modules |= dict.fromkeys({absent}); import flowfit.gpu_check")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("loss", "agrees"), [(1.001, True), (1.1, False), (float("nan"), False)])
def test_the_gpu_check_tells_agreement(loss, agrees):
    def trial(device, steps):
        return [1.0] * (steps - 1) + [1.0 if device.type == "cpu" else loss], 0.001

    assert gpu_check.check({"toy": trial}, torch.device("meta")) is agrees


@pytest.mark.parametrize("name", flowfit.__all__)
def test_each_entry_point_is_documented(name):
    assert getattr(flowfit, name).__doc__
    assert f"`{name}" in (ROOT / "docs" / "library.md").read_text("utf-8")


@pytest.mark.parametrize("name", register_pipelines())
def test_data_flow_down_the_layers_of_the_graph(name, tmp_path):
    catalog = ConfigLoader(tmp_path, **CONFIG_LOADER_ARGS)["catalog"]

    def layers(names):
        found = [catalog[n]["metadata"]["kedro-viz"]["layer"] for n in names if ":" not in n]
        return [LAYERS.index(layer) for layer in found]

    for node in register_pipelines()[name].nodes:
        assert max(layers(node.inputs), default=0) <= min(
            layers(node.outputs), default=len(LAYERS)
        ), node


def test_a_command_that_has_trained_ends_without_its_libraries_noise():
    code = "from flowfit.project.process import prepare_command; prepare_command(); import torch"
    done = python(f"{code}; torch.optim.Adam([torch.zeros(1)]); raise SystemExit('Last words')")
    assert done.stderr == "Last words\n"
