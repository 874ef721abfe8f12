"""Does the installed command run both main pipelines in an empty folder outside the checkout?

    python -m benchmarks.validate_install [wheel] [git]

Each row makes a new virtual environment, with the declared dependencies alone. `git` installs the
last commit.
"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from benchmarks.command import measure

ROOT = Path(__file__).parents[1]
PAGES = {"piv.html", "viscosity.html", "fluidgan.html"}


def requirement(route: str, folder: Path) -> str:
    """Return what to hand to pip."""
    if route == "git":
        return f"git+{ROOT.as_uri()}"
    build = [sys.executable, "-m", "build", "--no-isolation", f"--outdir={folder}", str(ROOT)]
    subprocess.run(build, check=True, capture_output=True)
    return str(next(folder.glob("*.whl")))


def row(route: str, folder: Path) -> str:
    """Install by `route`, and run at the smallest size."""
    venv.create(folder / "venv", with_pip=True)
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    install = [
        str(programs / "pip"),
        "install",
        "--no-compile",
        "-c",
        str(ROOT / "constraints.txt"),
    ]
    measure([*install, requirement(route, folder)], folder)
    run = measure([str(programs / "flowfit"), "--env=test"], folder / "empty")
    made = {path.name for path in (folder / "empty").glob("data/08_reporting/demo/*.html")}
    assert made == PAGES, run.output
    assert [path.name for path in (folder / "empty").iterdir()] == ["data"]
    return f"| {route} | {len(made)} | {len(PAGES)} |"


if __name__ == "__main__":
    print("| Installed from | Reports written | Target |\n|---|---|---|")
    for name in sys.argv[1:] or ("wheel", "git"):
        with tempfile.TemporaryDirectory() as scratch:
            print(row(name, Path(scratch)), flush=True)
