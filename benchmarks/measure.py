"""Medians with their spread, and what a process has cost. Linux only."""

import resource
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build"
REPEATS = 3
# For the close races, which a slow spell of the machine could decide.
ROUNDS = 7


@dataclass(frozen=True)
class Spread:
    median: float
    least: float
    most: float

    @classmethod
    def of(cls, samples: Sequence[float]) -> "Spread":
        return cls(median(samples), min(samples), max(samples))

    def __str__(self) -> str:
        digits = ",.0f" if self.median >= 100 else ".3g"
        return f"{self.median:{digits}} ({self.least:{digits}} to {self.most:{digits}})"


def cpu_seconds(work: Callable[[], object]) -> float:
    """With that of any process that it waits for: seq2pat does its mining in one."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    began = used()
    work()
    return used() - began


class Child:
    """A running contender. Its CPU time counts every thread, and the kernel's work for it."""

    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self._process, self._log = process, log

    @property
    def cpu_seconds(self) -> float:
        # The id that `clock_getcpuclockid` gives. /proc counts only in ticks of 10 ms.
        return time.clock_gettime(~self._process.pid << 3 | 2)

    @property
    def peak_megabytes(self) -> float:
        return peak_megabytes(self._process.pid)

    def check(self) -> None:
        if self._process.poll() is not None:
            raise RuntimeError(f"{self._process.args} ended:\n{self._log.read_text()[-3000:]}")

    def settle(self) -> None:
        """Wait, for ten seconds at most, until whatever it is compiling is done."""
        for _ in range(20):
            before = self.cpu_seconds
            time.sleep(0.5)
            if self.cpu_seconds - before < 0.1:
                return

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

    def freeze(self) -> None:
        self._process.send_signal(signal.SIGSTOP)

    @contextmanager
    def thawed(self) -> Iterator[None]:
        self._process.send_signal(signal.SIGCONT)
        try:
            yield
        finally:
            self.freeze()


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@contextmanager
def running(command: Sequence[object], env: Mapping[str, str], folder: Path) -> Iterator[Child]:
    log = folder / "output.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [str(part) for part in command],
            env={**env, "PYTHONPATH": str(ROOT)},
            cwd=folder,
            stdout=output,
            stderr=output,
        )
    try:
        yield Child(process, log)
    finally:
        process.kill()
        process.wait()
