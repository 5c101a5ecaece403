"""What runs inside a worker under test: traps at the checkpoint's steps, set from outside."""

import os
import signal

from streams.kafka.publisher import Publisher
from streams.kafka.worker import checkpoint, stored
from streams.kafka.worker.intake import IntakeOwner
from streams.kafka.worker.scoring import ScoringPartition

# Where a trap can spring. Those of scoring spring only in a checkpoint that has an alert to lose.
POINTS = (
    "before outputs",
    "before state",
    "during state",
    "before alerts",
    "during alerts",
    "before position",
    "after position",
)
INTAKE_POINTS = ("between waves", "before register")
KILL, PAUSE = signal.SIGKILL, signal.SIGSTOP


class Trap:
    """One shared cell: the first worker to reach the point signals itself."""

    def __init__(self, context):
        self._cell = context.Array("i", 3, lock=False)  # point + 1, signal, victim

    def set(self, point, number):
        self._cell[:] = (*POINTS, *INTAKE_POINTS).index(point) + 1, number, 0

    @property
    def victim(self):
        return self._cell[2]

    def reach(self, point):
        if self._cell[0] == (*POINTS, *INTAKE_POINTS).index(point) + 1:
            self._cell[0], self._cell[2] = 0, os.getpid()
            os.kill(os.getpid(), self._cell[1])


def install(trap, broken_order):
    """Wrap the real steps. `broken_order` stores the position first, as Faust's commit would."""
    whole, flush, at_stake, flushing = checkpoint.checkpoint, Publisher.flush, [], []

    def reach(point):
        if at_stake:
            trap.reach(point)

    def watched(owners, publisher):
        scoring = [owner for owner in owners if isinstance(owner, ScoringPartition)]
        at_stake[:] = [owner for owner in scoring if owner._ledger.outboxes]
        if broken_order:
            _store_positions(scoring, publisher)
        if any(isinstance(owner, IntakeOwner) for owner in owners):
            trap.reach("before register")
        whole(owners, publisher)
        at_stake.clear()

    def half_flushed(publisher):
        """Stop with the step's records handed to the producer, and some perhaps on their way."""
        if flushing:
            for producer in (publisher._changelogs, publisher._outputs):
                producer.flush(0)
            reach(flushing[0])
        flush(publisher)

    def wrap(name, before, during=None, after=None):
        step = getattr(checkpoint, name)

        def wrapped(*arguments):
            reach(before)
            flushing[:] = [during] if during else []
            result = step(*arguments)
            flushing.clear()
            if after:
                reach(after)
            return result

        setattr(checkpoint, name, wrapped)

    def publish_wave(owner, wave, publish=IntakeOwner._publish):
        publish(owner, wave)
        trap.reach("between waves")

    wrap("deliver_outputs", "before outputs")
    wrap("write_state", "before state", "during state")
    wrap("publish_alerts", "before alerts", "during alerts")
    wrap("write_positions", "before position", after="after position")
    checkpoint.checkpoint, Publisher.flush, IntakeOwner._publish = (
        watched,
        half_flushed,
        publish_wave,
    )


def _store_positions(owners, publisher):
    for owner in owners:
        position = stored.Position(
            owner.context.partitions, owner._epoch, owner._offsets(), owner._clock
        )
        owner.store(stored.POSITION, stored.pack(position))
    publisher.flush()
