"""Run a cohort through the embedded broker and a real worker, and show the board meanwhile."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from math import ceil

from streams.cohort import Cohort
from streams.errors import InputError
from streams.events import Alert
from streams.kafka.board.follower import Follower
from streams.kafka.board.screen import screen
from streams.kafka.demo.worker import DemoWorker, demo_worker
from streams.kafka.embedded import embedded_broker
from streams.kafka.feeding import Feed
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import Topics, create_topics

# The embedded broker keeps 5 MB a partition. This many compressed events fit in one with room.
MOST_UNREAD = 50_000
STEP_SECONDS = 0.2
# On a slow machine the feed waits, or the board would lag behind and then leap.
MOST_STEPS_AHEAD = 15
STALL_SECONDS = 120
PLAIN_LINES = 20


@dataclass(frozen=True)
class Run:
    """What was sent, and what the worker's own counters and the alerts topic say became of it."""

    # HL7 messages sent, and what each gave.
    messages: int
    intake: Counter[str]
    # Events on the input topics, and what became of each.
    events: int
    fates: Counter[str]
    dead_letters: Counter[str]
    scores: int
    alerts: list[Alert]


def run_demo(cohort: Cohort, models: str, seconds: float, *, as_hl7: bool) -> Run:
    """Feeding takes `seconds`, or longer if the worker needs it."""
    with embedded_broker() as address:
        settings = KafkaSettings(broker=address)
        raw = [Topics(settings.topic_prefix).hl7] if as_hl7 else []
        create_topics(settings, raw=raw)
        print(f"Started a broker at {address}. Starting the worker...", flush=True)
        feed = Feed(settings, *raw)
        with demo_worker(settings, models, raw) as worker, closing(Follower(settings)) as follower:
            alerts = _play(cohort, seconds, feed, worker, follower)
            return Run(
                messages=feed.delivered.total() if as_hl7 else 0,
                intake=worker.counts("intake_messages_total", "result"),
                events=worker.events_published(),
                fates=worker.counts("events_total", "fate"),
                dead_letters=worker.counts("dead_letters_total", "cause", stage="scoring"),
                scores=worker.counts("scores_total", "role").total(),
                alerts=alerts,
            )


def _play(
    cohort: Cohort, seconds: float, feed: Feed, worker: DemoWorker, follower: Follower
) -> list[Alert]:
    total = cohort.event_count()
    alerts: list[Alert] = []
    name = "SIMULATED ward" if cohort.simulated else cohort.name
    batch_size = min(ceil(total / max(1, seconds / STEP_SECONDS)), MOST_UNREAD // 2)
    most_unread = min(MOST_UNREAD, MOST_STEPS_AHEAD * batch_size)

    with screen(follower, PLAIN_LINES) as show:

        def wait_until(condition: Callable[[], bool]) -> None:
            deadline = time.monotonic() + STALL_SECONDS
            while True:
                worker.check()
                accepted = follower.poll(STEP_SECONDS / 4)
                alerts.extend(alert for alert, _ in accepted)
                show(accepted, f"{name}: {feed.delivered.total():,} of {total:,} events sent")
                if condition():
                    return
                if time.monotonic() > deadline:
                    raise InputError(f"The worker made no progress for {STALL_SECONDS} seconds.")

        def may_send() -> bool:
            due = began + seconds * feed.delivered.total() / total
            return time.monotonic() >= due and worker.backlog() + batch_size <= most_unread

        wait_until(worker.is_ready)
        began = time.monotonic()
        for events in cohort.events(batch_size):
            feed.send(events)
            wait_until(may_send)
        wait_until(lambda: worker.backlog() == 0)
    return alerts + [alert for alert, _ in follower.catch_up()]
