"""The order of writes that keeps the promise: no alert lost, and none contradicted.

A worker may die between any two lines here. Each step is acknowledged by the broker before the
next begins, and a write that fails stops the worker.
"""

from collections.abc import Sequence

from streams.kafka.publisher import Publisher
from streams.kafka.worker.owner import Owner


def checkpoint(owners: Sequence[Owner], publisher: Publisher) -> None:
    """An owner that turns out to be deposed takes no further step."""
    deliver_outputs(publisher)
    owners = write_state(owners, publisher)
    publish_alerts(owners, publisher)
    write_positions(owners, publisher)


def deliver_outputs(publisher: Publisher) -> None:
    """Scores, dead letters and forwarded events. Once the state is stored, none is made again."""
    publisher.flush()


def write_state(owners: Sequence[Owner], publisher: Publisher) -> list[Owner]:
    """Alerts are stored with their patient first, so a successor can only ever repeat them."""
    for owner in owners:
        owner.write_state()
    publisher.flush()
    return [owner for owner in owners if owner.changelog.confirm()]


def publish_alerts(owners: Sequence[Owner], publisher: Publisher) -> None:
    for owner in owners:
        owner.publish_alerts()
    publisher.flush()


def write_positions(owners: Sequence[Owner], publisher: Publisher) -> None:
    """Only now may a successor start further on, and the forgotten be deleted."""
    for owner in owners:
        owner.write_position()
    publisher.flush()
    for owner in owners:
        owner.delete_forgotten()
        owner.changelog.confirm()
