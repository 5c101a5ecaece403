"""Every group of settings, and how a command gets one."""

from pathlib import Path
from typing import Annotated, Any

import typer
from msgspec import Struct

from streams.engine.policy import Policy
from streams.settings import Group, read_config, resolve

GROUPS: tuple[type[Struct], ...] = (Policy,)

ConfigOption = Annotated[
    Path | None, typer.Option(envvar="ICU_STREAMS_CONFIG", help="A TOML file of settings.")
]


def configured(group: type[Group], config: Path | None, **flags: Any) -> Group:
    """One group, from the flags that were given, then the environment, then the file."""
    return resolve(group, read_config(config, GROUPS) if config else {}, flags)
