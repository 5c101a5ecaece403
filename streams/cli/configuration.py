"""Every group of settings, and how a command gets one."""

from pathlib import Path
from typing import Annotated, Any

import typer
from msgspec import Meta, Struct

from streams.engine.policy import Policy
from streams.feeds.site import Site
from streams.kafka.settings import KafkaSettings
from streams.kafka.worker.settings import WorkerSettings
from streams.monitoring.settings import MonitoringSettings
from streams.settings import Group, read_config, resolve


class Tuning(Struct, frozen=True):
    """Training."""

    tuning: Annotated[
        dict[str, dict[str, Any]],
        Meta(description="A table for each predictor, such as `[tuning.code_blue]`."),
    ] = {}


GROUPS: tuple[type[Struct], ...] = (
    KafkaSettings,
    WorkerSettings,
    MonitoringSettings,
    Site,
    Policy,
    Tuning,
)

ConfigOption = Annotated[
    Path | None, typer.Option(envvar="ICU_STREAMS_CONFIG", help="A TOML file of settings.")
]


def configured(group: type[Group], config: Path | None, **flags: Any) -> Group:
    """One group, from the flags that were given, then the environment, then the file."""
    return resolve(group, read_config(config, GROUPS) if config else {}, flags)
