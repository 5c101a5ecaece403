import os
import re
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager, suppress

import pytest

from streams.cohorts.simulation import simulate
from streams.engine.engine import Engine
from streams.engine.replay import replay
from streams.kafka.demo.run import Run, run_demo
from streams.kafka.demo.summary import summary
from streams.models import load_models
from tests.brokers.fixtures import CLI
from tests.engine.fakes import START


@contextmanager
def demo(*arguments, **variables):
    """A demo in a process group of its own, which must be empty once the demo has ended."""
    process = subprocess.Popen(
        [*CLI, "demo", *arguments],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    try:
        yield process
        process.wait(60)
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def test_the_demo_ends_by_itself_with_every_event_accounted_for_and_nothing_running():
    # Settings meant for a real deployment must not reach the demo's worker.
    with demo("--seconds", "2", ICU_STREAMS_TLS="true", ICU_STREAMS_TOPIC_PREFIX="ward") as process:
        output = process.communicate()[0]
    assert process.returncode == 0, output
    assert "HL7 v2 messages in" in output
    assert "Every event is accounted for, with 0 dead letters." in output
    assert re.search(r"Lead time: median \d+ min", output)
    assert output.count("For example") == 2
    assert "These patients are simulated" in output


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_demo_stopped_midway_leaves_nothing_running(stop):
    with demo("--seconds", "15") as process:
        assert any(" UTC " in line for line in process.stdout)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[0]
    assert process.returncode == 130


def ids(alerts):
    return {alert.id for alert in alerts}


@pytest.mark.parametrize("as_hl7", [False, True])
def test_a_ward_fed_to_the_running_worker_raises_the_alerts_of_replay(as_hl7):
    ward = simulate(8, 24, seed=5, end=START)
    run = run_demo(ward, "example", seconds=2, as_hl7=as_hl7)
    models = load_models("example")
    # A silence that no later event of the patient confirms may still be on its way.
    confirmed = Engine(models).apply(event for batch in ward.events() for event in batch).alerts
    replayed = [alert for out in replay(Engine(models), ward.events()) for alert in out.alerts]
    assert len(confirmed) > 10
    assert ids(confirmed) <= ids(run.alerts) <= ids(replayed)
    assert not run.dead_letters


def test_the_summary_says_so_when_the_counts_do_not_add_up():
    run = Run(0, Counter(), 10, Counter(applied=7, refused=1), Counter(too_late=1), 0, [])
    assert "2 NOT ACCOUNTED FOR" in "\n".join(summary(run, simulate(1, 1), []))
