"""Whole commands as a user runs them, on a small simulated cohort and one three times as large."""

import os
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from benchmarks.load import END
from benchmarks.measure import peak_megabytes
from tests.brokers.fixtures import CLI, Broker

BEDS = {"small": 15, "large": 45}
DAYS = 6


def measure(address: str) -> dict[str, dict[str, float]]:
    figures = {"--help": _run(os.environ, "--help")}
    for size, beds in BEDS.items():
        with tempfile.TemporaryDirectory() as scratch:
            ward, out, env = Path(scratch, "ward"), Path(scratch), Broker.at(address).env
            commands = {
                "simulate": ("--beds", beds, "--days", DAYS, "--end", END, "--out", ward),
                "feed": (ward,),
                "replay": (ward, "--models", "example", "--out", out / "replay"),
                "evaluate": (ward, "--models", "example", "--out", out / "report"),
                "train": (ward, "--out", out / "models"),
            }
            for name, arguments in commands.items():
                figures[f"{name} {size}"] = _run(env, name, *arguments)
    return figures


def _run(env: Mapping[str, str], *arguments: object) -> dict[str, float]:
    began = time.monotonic()
    process = subprocess.Popen([*CLI, *map(str, arguments)], env=env, stdout=subprocess.DEVNULL)
    peak = 0.0
    # Read from outside while it runs: a child's own high-water mark starts from its parent's.
    while process.poll() is None:
        with suppress(OSError, IndexError):
            peak = peak_megabytes(process.pid)
        time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"icu-streams {arguments[0]} failed")
    return {"seconds": time.monotonic() - began, "peak_megabytes": peak}
