"""Feed shift after shift of a simulated ward, with each patient's events in order."""

import time
from itertools import count, groupby
from threading import Event, Thread

import msgspec

from streams.events import event_order
from streams.feeds.hl7_writer import to_hl7
from streams.feeds.intake import Intake
from streams.feeds.site import Site
from streams.kafka import clients
from tests.engine.fakes import stay
from tests.kafka.worker.wards import restless_ward

BEDS = 24
SHIFT_MINUTES = 240
SECONDS_A_MINUTE = 0.1
FORGET_HOURS = 8


class Feeder(Thread):
    """`events` are those sent so far, and `junk` the unreadable messages among them."""

    def __init__(self, broker, seed, hl7):
        super().__init__(daemon=True)
        self.events, self.junk, self.failures = [], set(), []
        self._broker, self._seed, self._hl7 = broker, seed, hl7
        self._enough, self._intake = Event(), Intake(Site())
        self._producer = clients.producer(broker.settings, {"on_delivery": self._report})

    def finish(self):
        self._enough.set()
        self.join()
        assert not self.failures, self.failures

    def run(self):
        for shift in count():
            start = shift * SHIFT_MINUTES
            for _, events in groupby(_shift(self._seed + shift, start), lambda event: event.time):
                self._send(events)
                self._enough.wait(SECONDS_A_MINUTE)
            if self._enough.is_set():
                break
        # These confirm, on every partition, each silence and expiry that is still open.
        end = start + SHIFT_MINUTES + 2 * FORGET_HOURS * 60
        self._send(stay(end, "admit", f"last-{bed}", bed=f"bed-{bed}") for bed in range(BEDS))

    def _send(self, events):
        """Kafka orders nothing across partitions, so a patient's next event waits for the last."""
        in_flight = set()
        for event in events:
            if event.patient_id in in_flight:
                self._producer.flush()
                in_flight.clear()
            in_flight.add(event.patient_id)
            if self._hl7:
                topic, (key, value) = self._broker.topics.hl7, to_hl7(event)
                self.events += self._intake.read(value, time.time()).events
            else:
                topic, key = self._broker.topics.inputs[event.kind], event.patient_id
                value = msgspec.json.encode(event)
                self.events.append(event)
            self._producer.produce(topic, value, key)
            if len(self.events) % 100 == 0:
                self.junk.add(junk := f"junk {len(self.events)}".encode())
                self._producer.produce(topic, junk, key)
        self._producer.flush()

    def _report(self, error, _):
        if error is not None:
            self.failures.append(error)


def _shift(seed, start):
    """A restless ward in which one patient is never discharged, and one is merged into another.

    The id that goes on is a child's, who is not scored: when a merged history lands is a race.
    """
    events = restless_ward(BEDS, SHIFT_MINUTES, seed, start)
    lost, merged = [event for event in events if getattr(event, "action", "") == "discharge"][:2]
    events.remove(lost)
    merged.action, merged.into = "merge", f"child-{start}"
    events.append(stay(start, "admit", merged.into, unit="PICU", bed=f"cot-{start}", age=9.0))
    return sorted(events, key=event_order)
