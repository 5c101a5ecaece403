"""`icu-streams worker`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli.configuration import ConfigOption, configured
from streams.cli.options import BrokerOption
from streams.engine.policy import Policy
from streams.feeds.site import Site

if TYPE_CHECKING:
    from streams.kafka.worker.intake import IntakeMaker

ModelsOption = Annotated[
    str | None, typer.Option(help="A folder of models, or the word `example`.")
]
RawTopicOption = Annotated[
    list[str] | None, typer.Option(help="A topic of HL7 v2 or FHIR messages. Repeat for more.")
]


def command(
    broker: BrokerOption = None,
    models: ModelsOption = None,
    shadow_models: Annotated[
        str | None, typer.Option(help="Models that publish only to the shadow topics.")
    ] = None,
    raw_topic: RawTopicOption = None,
    metrics_port: Annotated[
        int | None, typer.Option(help="Serve metrics and health on this port.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Score patients from Kafka, and publish alerts. Prints `ready`, and stops on SIGTERM."""
    from streams.kafka.settings import KafkaSettings
    from streams.kafka.worker.run import run_worker
    from streams.kafka.worker.settings import WorkerSettings
    from streams.monitoring.logs import start_logging
    from streams.monitoring.settings import MonitoringSettings

    monitoring = configured(MonitoringSettings, config, metrics_port=metrics_port)
    start_logging(monitoring.log_level)
    kafka = configured(KafkaSettings, config, broker=broker)
    settings = configured(
        WorkerSettings,
        config,
        models=models,
        shadow_models=shadow_models,
        raw_topics=raw_topic or None,
    )
    policy, site = configured(Policy, config), configured(Site, config)
    make_intake = _intake_maker(site, policy) if settings.raw_topics else None
    run_worker(kafka, settings, policy, monitoring, make_intake, lambda: print("ready", flush=True))


def _intake_maker(site: Site, policy: Policy) -> "IntakeMaker":
    from streams.cli.census import read_census
    from streams.feeds.intake import Intake

    census = read_census(site)

    def make_intake(stored: Mapping[str, bytes]) -> Intake:
        intake = Intake(site, policy, stored)
        intake.seat(census)
        return intake

    make_intake({})  # a mistake in the site's settings must show now, not at a failover
    return make_intake
