"""Apply a user's overrides to a predictor's own settings."""

from collections.abc import Mapping
from typing import Any

import msgspec

from streams.errors import InputError
from streams.settings import Group


def tuned(defaults: Group, overrides: Mapping[str, Any] | None, predictor: str) -> Group:
    """`defaults` with some fields replaced, each checked against its type."""
    values = msgspec.structs.asdict(defaults)
    for name in overrides or {}:
        if name not in values:
            raise InputError(f"{predictor} has no setting `{name}`. It has: {', '.join(values)}.")
    try:
        return msgspec.convert({**values, **(overrides or {})}, type(defaults), strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"Bad setting: {str(error).replace('$', predictor)}") from None
