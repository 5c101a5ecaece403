"""Faust's sticky assignment of patients' partitions, with the whole intake on one worker."""

from typing import Any

from faust.assignor import PartitionAssignor


class Assignor(PartitionAssignor):
    """The intake goes with partition 0 of the patients, so it moves as seldom as they do."""

    def _perform_assignment(self, cluster: Any, member_metadata: Any) -> Any:
        scoring = self.app.work.scoring  # type: ignore[attr-defined]
        self._by_patient = {*scoring.topics, scoring.changelog}
        self._scoring_changelog = scoring.changelog
        self._intake_changelog = self.app.work.context.topics.intake_state  # type: ignore[attr-defined]
        # Workers may differ in their raw topics while a change of settings is rolled out.
        self._intakes = {
            member: {
                topic: sorted(cluster.partitions_for_topic(topic) or ())
                for topic in set(metadata.subscription) - self._by_patient
            }
            for member, metadata in member_metadata.items()
            if self._intake_changelog in metadata.subscription
        }
        return super()._perform_assignment(cluster, member_metadata)

    def _get_copartitioned_groups(  # type: ignore[override]
        self, topics: set[str], cluster: Any, subscriptions: Any
    ) -> Any:
        return super()._get_copartitioned_groups(topics & self._by_patient, cluster, subscriptions)

    def _protocol_assignments(self, assignments: Any, *more: Any) -> Any:
        def first_partition(member: str) -> float:
            return min(assignments[member].actives[self._scoring_changelog], default=float("inf"))

        if self._intakes:
            owner = min(self._intakes, key=first_partition)
            assignments[owner].actives |= self._intakes[owner] | {self._intake_changelog: [0]}
        return super()._protocol_assignments(assignments, *more)
