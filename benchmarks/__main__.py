"""Run the benchmarks on one Apache Kafka, print each figure, and write build/bench.json."""

import argparse
import gc
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import msgspec

from benchmarks import commands, engine, feeds, history, installs, latency, throughput
from benchmarks.load import BATCHING
from benchmarks.measure import BUILD, ROOT, ROUNDS, Spread
from benchmarks.throughput import INTERVALS, Throughput
from streams.cli.main import YOUNG_OBJECTS
from tests.brokers.apache import ApacheKafka


class Run:
    def __init__(self, address: str, data: Path) -> None:
        self.address, self.data = address, data
        self.ratios: dict[str, float] = {}
        self.figures: dict[str, Any] = {}

    def note(self, name: str, figure: Any) -> Any:
        self.figures[name] = figure
        print(f"{name}: {_text(figure)}", flush=True)
        return figure

    def peers(self) -> None:
        contenders = throughput.contenders()
        for rate in INTERVALS:
            results = throughput.race(self.address, contenders, rate, [*BATCHING], rounds=ROUNDS)
            for name, result in results.items():
                self.note(f"{name}, once a {rate}", result)
            ours, suffix = results.pop("worker"), "" if rate == "second" else "_once_a_minute"
            for name, theirs in results.items():
                worse = min(_ratio(ours[batching], theirs[batching]) for batching in BATCHING)
                self.ratios[f"worker_vs_{name}{suffix}"] = worse

    def replay(self) -> None:
        races = [self.note(f"history, {b}", history.measure(self.address, b)) for b in BATCHING]
        self.ratios["replay_vs_read"] = min(_ratio(race["replay"], race["read"]) for race in races)

    def miners(self) -> None:
        if not (self.data / "itemsets").is_dir():
            print(f"miners: skipped, as {self.data} does not hold the public data sets")
            return
        command = [installs.peers_python(), "-m", "benchmarks.miners", self.data.resolve()]
        printed = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
        races = msgspec.json.decode(printed, type=dict[str, dict[str, dict[str, Spread]]])
        for ratio, kind in {"mafia_vs_pyfim": "itemsets", "mds_vs_seq2pat": "sequences"}.items():
            timed = [self.note(f"{name}, ms", race) for name, race in races[kind].items()]
            self.ratios[ratio] = geometric_mean(r["peer"].median / r["ours"].median for r in timed)

    def engine(self) -> None:
        self.note("engine, microseconds an event", engine.microseconds_an_event())
        self.note("a patient", engine.patient_size())

    def latency(self) -> None:
        self.note("latency", latency.measure(self.address))

    def scale(self) -> None:
        for beds, minutes in {100: 300, 10_000: 3, 100_000: 1}.items():
            alone = {"worker": throughput.worker({"minute": minutes})}
            figure = throughput.race(self.address, alone, "minute", ["backlog"], beds)["worker"]
            self.note(f"worker, {beds:,} beds, once a minute", figure)

    def hl7(self) -> None:
        times = self.note("HL7, microseconds a message", feeds.microseconds_a_message())
        self.ratios["reader_vs_hl7"] = times["package"].median / times["reader"].median
        alone = {"worker": throughput.worker({"second": 2}, "hl7")}
        figure = throughput.race(self.address, alone, "second", ["backlog"])["worker"]
        self.note("worker, HL7", figure)

    def commands(self) -> None:
        for name, figure in commands.measure(self.address).items():
            self.note(name, figure)


PARTS: dict[str, Callable[[Run], None]] = {
    part.__name__: part
    for part in (
        Run.peers,
        Run.replay,
        Run.miners,
        Run.engine,
        Run.latency,
        Run.scale,
        Run.hl7,
        Run.commands,
    )
}


def _ratio(ours: Throughput, theirs: Throughput) -> float:
    return ours.events_a_cpu_second.median / theirs.events_a_cpu_second.median


def _text(figure: Any) -> str:
    if isinstance(figure, Throughput):
        return f"{figure.events_a_cpu_second} events a CPU-second, {figure.peak_megabytes:.0f} MB"
    if isinstance(figure, dict):
        return "; ".join(f"{name} {_text(value)}" for name, value in figure.items())
    return f"{figure:.4g}" if isinstance(figure, float) else str(figure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    gc.set_threshold(YOUNG_OBJECTS)
    BUILD.mkdir(exist_ok=True)
    failed = []
    with (
        tempfile.TemporaryDirectory() as folder,
        ApacheKafka(Path(folder), jvm=["-Xmx2g"]) as kafka,
    ):
        run = Run(kafka.address, arguments.data)
        for name in arguments.only:
            began = time.monotonic()
            try:
                PARTS[name](run)
            except Exception:  # the other parts' figures are still worth having
                traceback.print_exc()
                failed.append(name)
            print(f"({name} took {time.monotonic() - began:.0f} s)", flush=True)
            results = msgspec.json.encode({"ratios": run.ratios, "figures": run.figures})
            (BUILD / "bench.json").write_bytes(msgspec.json.format(results))
    print(*(f"{name}: {ratio:.2f}x" for name, ratio in run.ratios.items()), sep="\n")
    if failed:
        sys.exit(f"These parts failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
