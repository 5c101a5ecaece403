"""`icu-streams doctor`."""

import typer

from streams.cli.configuration import ConfigOption, configured
from streams.cli.options import BrokerOption, ModelsOption, RawTopicOption
from streams.terminal import printable


def command(
    broker: BrokerOption = None,
    models: ModelsOption = None,
    raw_topic: RawTopicOption = None,
    config: ConfigOption = None,
) -> None:
    """Check a worker's broker, topics, models, feeds and clocks, and say what to fix.

    It only reads, and prints nothing about a patient. The exit status is 1 if a check fails.
    """
    from streams.cli.census import intake_maker
    from streams.engine.policy import Policy
    from streams.feeds.site import Site
    from streams.kafka.doctor.checks import Doctor
    from streams.kafka.settings import KafkaSettings
    from streams.kafka.worker.settings import WorkerSettings
    from streams.monitoring.settings import MonitoringSettings

    kafka = configured(KafkaSettings, config, broker=broker)
    worker = configured(WorkerSettings, config, models=models, raw_topics=raw_topic or None)
    policy, site = configured(Policy, config), configured(Site, config)
    intake = intake_maker(site, policy)({})
    doctor = Doctor(kafka, worker, policy, configured(MonitoringSettings, config), intake)

    verdicts = []
    for verdict, subject, text in doctor.examine():
        print(printable(f"{verdict:4}  {subject:12}  {text}"), flush=True)
        verdicts.append(verdict)
    print(f"\nFailures: {verdicts.count('FAIL')}. Warnings: {verdicts.count('warn')}.")
    raise typer.Exit(int("FAIL" in verdicts))
