"""One agent's share of the work: its partitions, from being assigned to being given up."""

import logging
import time
from collections.abc import Callable, Iterable, MutableMapping

from streams.kafka.worker import checkpoint
from streams.kafka.worker.changelog import Changelog
from streams.kafka.worker.lanes import Fetch, Lane, Slice
from streams.kafka.worker.owner import Context, Owner
from streams.monitoring import monitor
from streams.monitoring.logs import facts

log = logging.getLogger(__name__)


class Stage:
    """Every method runs to its end without yielding, so a rebalance never cuts a step in two."""

    def __init__(
        self,
        name: monitor.Stage,
        context: Context,
        topics: Iterable[str],
        changelog: str,
        make_owner: Callable[[Changelog, set[Lane]], Owner],
    ) -> None:
        self.name, self.topics, self.changelog = name, tuple(topics), changelog
        # By changelog partition. In a running worker this is a Faust table's store.
        self.owners: MutableMapping[int, Owner] = {}
        # A partition that is assigned here turned out to be claimed by another worker.
        self.needs_rebalance = False
        self._context, self._make_owner = context, make_owner
        self._assigned_at = time.monotonic()

    def open_owners(self) -> list[Owner]:
        return [owner for owner in self.owners.values() if owner.is_open]

    def assign(self, assignment: set[Lane]) -> None:
        """Claim the new partitions. One that comes straight back is kept, if nobody else had it."""
        self._assigned_at = time.monotonic()
        mine = {partition for topic, partition in assignment if topic == self.changelog}
        inputs = {lane for lane in assignment if lane[0] in self.topics}
        for partition, owner in list(self.owners.items()):
            if partition in mine and owner.is_open and owner.reads_all_of(inputs):
                owner.renew_lease()
            else:
                del self.owners[partition]
        self._checkpoint(self.open_owners())
        self.needs_rebalance = False
        for partition in mine.difference(self.owners):
            changelog = Changelog(self.changelog, partition, self._context.publisher)
            self.owners[partition] = self._make_owner(changelog, inputs)
            changelog.claim()
        self._context.publisher.flush()

    def restored_to(self, partition: int) -> int:
        """The offset from which recovery must read."""
        return self.owners[partition].changelog.end

    def restore(self, partition: int, found: Slice) -> None:
        owner = self.owners.get(partition)
        if owner is not None and not owner.is_open:
            owner.changelog.restore(found.records, found.end)
        self._context.monitor.heartbeat()

    def resume(self) -> dict[Lane, int]:
        """Put the recovered partitions to work, and say where each input is to be read from."""
        recovered = [owner for owner in self.owners.values() if not owner.is_open]
        for owner in recovered:
            values = owner.changelog.open()
            if not owner.changelog.deposed:
                owner.open(values)
                owner.is_open = True
        self._checkpoint([owner for owner in recovered if owner.is_open])
        if recovered:
            seconds = round(time.monotonic() - self._assigned_at, 3)
            partitions = sorted(owner.changelog.partition for owner in recovered)
            where = facts(topic=self.changelog, partitions=partitions, seconds=seconds)
            log.info("Recovered state", extra=where)
            self._context.monitor.metrics.recoveries.observe(seconds)
        return {lane: end for owner in self.open_owners() for lane, end in owner.lanes.ends.items()}

    def wanted(self) -> set[Lane]:
        """The lanes to fetch from. Leaving out those that are far ahead is the back-pressure."""
        return {
            lane
            for owner in self.open_owners()
            for lane in owner.inputs
            if owner.lanes.merge.wants(lane)
        }

    def take(self, fetch: Fetch) -> None:
        owners = self.open_owners()
        for owner in owners:
            owner.take(fetch)
            owner.save_if_affordable()
        self._checkpoint([owner for owner in owners if owner.must_write()])

    def delivered(self) -> dict[Lane, int]:
        """The offsets below which every record's outputs have reached the broker."""
        self._context.publisher.flush()
        owners = self.open_owners()
        return {lane: at for owner in owners for lane, at in owner.lanes.positions().items()}

    def save_all(self) -> None:
        """Store everything, so that a successor repeats nothing."""
        while owners := [o for o in self.open_owners() if o.unsaved() or o.must_write()]:
            for owner in owners:
                owner.begin_save()
            self._checkpoint(owners)
            self._context.monitor.heartbeat()
        self._context.publisher.flush()

    def _checkpoint(self, owners: list[Owner]) -> None:
        if owners:
            with self._context.monitor.metrics.checkpoints.time():
                checkpoint.checkpoint(owners, self._context.publisher)
        for partition, owner in list(self.owners.items()):
            if owner.changelog.deposed:
                where = facts(topic=self.changelog, partition=partition)
                log.warning("Another worker wrote to this partition: giving it up", extra=where)
                del self.owners[partition]
                self.needs_rebalance = True
