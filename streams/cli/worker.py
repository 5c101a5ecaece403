"""`icu-streams worker`."""

from typing import Annotated

import typer

from streams.cli.configuration import ConfigOption, configured
from streams.cli.options import BrokerOption, ModelsOption, RawTopicOption
from streams.engine.policy import Policy
from streams.feeds.site import Site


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
    from streams.cli.census import intake_maker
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
    make_intake = intake_maker(site, policy) if settings.raw_topics else None
    if make_intake:
        make_intake({})  # a mistake in the site's settings must show now, not at a failover
    run_worker(kafka, settings, policy, monitoring, make_intake, lambda: print("ready", flush=True))
