"""A worker that is alive and stuck is worse than a dead one, which is replaced."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from streams.monitoring.logs import facts
from streams.monitoring.monitor import Monitor

log = logging.getLogger(__name__)

STUCK_STATUS = 3
DISCONNECTED_SECONDS = 5.0
# Once asked to stop, a worker does not wait out a broker's absence. Nothing is lost by that.
STOPPING_SECONDS = 15.0


@contextmanager
def watchdog(monitor: Monitor, stop: Event) -> Iterator[None]:
    """End the process if progress stops. This has a thread of its own, as the loop may be stuck."""
    finished, health = Event(), monitor.health

    def watch() -> None:
        while not finished.wait(0.5):
            cannot_stop = stop.is_set() and health.idle_seconds() > STOPPING_SECONDS
            if cannot_stop or health.reasons_to_restart():
                stalled = facts(cause=health.phase, seconds=round(health.idle_seconds()))
                log.critical("No progress: exiting", extra=stalled)
                os._exit(STUCK_STATUS)
            if health.phase == "running" and health.idle_seconds() > DISCONNECTED_SECONDS:
                log.warning("The broker is not answering")
                monitor.enter("disconnected")

    monitor.heartbeat()
    Thread(target=watch, name="watchdog", daemon=True).start()
    try:
        yield
    finally:
        finished.set()
