"""The worker's settings."""

from typing import Annotated

from msgspec import Meta, Struct

from streams.kafka.settings import KafkaSettings


class WorkerSettings(Struct, frozen=True):
    """The worker."""

    models: Annotated[
        str | None,
        Meta(description="The live models: a folder, or `example`. Changed files are reloaded."),
    ] = None
    shadow_models: Annotated[
        str | None, Meta(description="Models that publish only to the shadow topics.")
    ] = None
    raw_topics: Annotated[
        tuple[str, ...], Meta(description="Topics of HL7 v2 or FHIR messages. Empty: no intake.")
    ] = ()
    group: Annotated[
        str | None, Meta(description="The workers' consumer group. Unset: `PREFIX.worker`.")
    ] = None
    stale_minutes: Annotated[
        float, Meta(gt=0, description="An alert is stale if its record waited longer than this.")
    ] = 15
    wall_clock: Annotated[
        bool, Meta(description="While no events come, let event time run on with the clock.")
    ] = True
    checkpoint_seconds: Annotated[
        float, Meta(gt=0, description="The most input that a crash can make a worker read again.")
    ] = 300
    session_seconds: Annotated[
        float,
        Meta(ge=1, le=300, description="A worker unheard for this long loses its partitions."),
    ] = 10
    watchdog_seconds: Annotated[
        float, Meta(ge=2, le=86400, description="Exit after this long without progress.")
    ] = 120

    def group_id(self, kafka: KafkaSettings) -> str:
        return self.group or f"{kafka.topic_prefix}.worker"
