"""Find a setting: a flag wins over an `ICU_STREAMS_*` variable, and that over the TOML file.

Each package declares its own group as a struct. All groups share one flat namespace, so a
setting has the same name in all three places.
"""

import difflib
import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from streams.errors import InputError

Group = TypeVar("Group", bound=Struct)


def variable_name(setting: str) -> str:
    return f"ICU_STREAMS_{setting.upper()}"


def read_config(path: Path, groups: Iterable[type[Struct]]) -> dict[str, Any]:
    """Read the file, refusing names that no group has: a typing slip must not pass as a default."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None
    known = [name for group in groups for name in group.__struct_fields__]
    for name in values:
        if name not in known:
            close = difflib.get_close_matches(name.lower(), known, n=1)
            hint = f" Did you mean `{close[0]}`?" if close else ""
            raise InputError(f"{path}: there is no setting `{name}`.{hint}")
    return values


def resolve(group: type[Group], config: Mapping[str, Any], flags: Mapping[str, Any]) -> Group:
    """Build one group. A flag of None was not given; a list in a variable is comma-separated."""
    values: dict[str, Any] = {}
    for field in msgspec.structs.fields(group):
        variable = os.environ.get(variable_name(field.name))
        if flags.get(field.name) is not None:
            values[field.name] = flags[field.name]
        elif variable and isinstance(field.default, tuple):
            values[field.name] = [part.strip() for part in variable.split(",")]
        elif variable:
            values[field.name] = variable
        elif field.name in config:
            values[field.name] = config[field.name]
    try:
        return msgspec.convert(values, group, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"Bad setting: {str(error).replace('$.', '')}") from None
