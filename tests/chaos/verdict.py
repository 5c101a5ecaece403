"""Compare what is on the topics with what an undisturbed replay of the same events gives."""

from collections import defaultdict
from dataclasses import astuple, dataclass

import msgspec

from streams.engine.engine import Engine
from streams.engine.policy import Policy
from streams.engine.replay import replay
from streams.events import Alert
from tests.chaos.feeder import FORGET_HOURS
from tests.kafka.worker.harness import accepted, by_patient, dead_letters

POLICY = Policy(forget_hours=FORGET_HOURS)


@dataclass
class Harm:
    """Every count must be 0."""

    alerts_missing: int
    alerts_extra: int
    ids_with_two_contents: int
    alerts_out_of_order: int
    scores_missing: int
    dead_letters_missing: int
    dead_letters_extra: int
    merged_events_missing: int

    def __bool__(self):
        return any(astuple(self))


class Expected:
    def __init__(self, models, feeder):
        outputs = list(replay(Engine(models, POLICY), [feeder.events]))
        self.alerts = by_patient(alert for out in outputs for alert in out.alerts)
        self._scores = _encoded(score for out in outputs for score in out.scores)
        partitioned = Engine(models, POLICY, partitioned=True)
        self._merged = _encoded(partitioned.apply(feeder.events).forwarded)
        self._junk = feeder.junk

    def harm(self, broker):
        def values(*topics):
            return {record.value() for topic in topics for record in broker.read(topic)}

        taken = by_patient(alert for alert, stale in accepted(broker) if not stale)
        wanted, got = _encoded(self.alerts), _encoded(taken)
        # This looks at the topic itself, so it is stricter than the reader needs.
        contents = defaultdict(set)
        for value in values(broker.topics.alerts):
            contents[msgspec.json.decode(value, type=Alert).id].add(value)
        letters = {letter.value for letter in dead_letters(broker)}
        misplaced = sum(a != b for a, b in zip(taken, self.alerts, strict=False))
        return Harm(
            alerts_missing=len(wanted - got),
            alerts_extra=len(got - wanted),
            ids_with_two_contents=sum(len(each) > 1 for each in contents.values()),
            alerts_out_of_order=misplaced if wanted == got else 0,
            scores_missing=len(self._scores - values(broker.topics.scores)),
            dead_letters_missing=len(self._junk - letters),
            dead_letters_extra=len(letters - self._junk),
            merged_events_missing=len(self._merged - values(*broker.topics.inputs.values())),
        )


def _encoded(messages):
    return set(map(msgspec.json.encode, messages))
