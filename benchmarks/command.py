"""Running the product in a process of its own, as a user does, and measuring it."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

FLOWFIT = (sys.executable, "-m", "flowfit")


@dataclass(frozen=True)
class Measured:
    """`gigabytes` is the peak of the resident memory of the process and its workers together."""

    status: int
    seconds: float
    gigabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def measure(
    command: list[str], folder: Path, kill_after: float | None = None, check: bool = True
) -> Measured:
    """Run `command` in `folder`. After `kill_after` seconds it is killed without warning."""
    folder.mkdir(parents=True, exist_ok=True)
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            if kill_after is not None and time.perf_counter() - start > kill_after:
                process.kill()
            time.sleep(0.1)
        log.seek(0)
        result = Measured(process.returncode, time.perf_counter() - start, peak / 1e9, log.read())
    if check and result.status:
        raise RuntimeError(f"{' '.join(command)} failed:\n{result.output}")
    return result
