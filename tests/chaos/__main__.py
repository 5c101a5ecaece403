"""`make chaos`: the promise of docs/failures.md, tried on Apache Kafka."""

import argparse
import shutil
import sys
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path

from tests.brokers.apache import ApacheKafka
from tests.chaos.run import run_chaos

say = partial(print, flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faults", type=int, default=108, help="half on JSON, half on HL7")
    parser.add_argument("--broken-order", action="store_true", help="sabotage the checkpoint")
    options = parser.parse_args()

    folder, harmed = Path(tempfile.mkdtemp(prefix="icu-streams-chaos-")), False
    say(f"Logs are in {folder}, and are kept if the run fails.")
    with ApacheKafka(folder / "broker") as server:
        for feed in ("HL7", "JSON"):
            say(f"A simulated ward as {feed}, seed {options.seed}:")
            report = run_chaos(
                server,
                folder / feed,
                options.seed,
                options.faults // 2,
                hl7=feed == "HL7",
                broken_order=options.broken_order,
                say=say,
            )
            say(
                f"{report.events} events and {report.alerts} alerts. The reader dropped "
                f"{report.repeats} repeats, the fence tripped {report.depositions} times, and "
                f"the broker compacted {report.compacted} changelog records away."
            )
            for name, count in asdict(report.harm).items():
                say(f"  {name.replace('_', ' ')}: {count}")
            harmed |= bool(report.harm)
    if harmed:
        sys.exit("FAILED")
    shutil.rmtree(folder)
    say("PASSED")


if __name__ == "__main__":
    main()
