"""The options of the commands that train."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from streams.cli.configuration import Tuning, configured
from streams.errors import InputError

PredictorOption = Annotated[
    str | None, typer.Option(help="Only this one: hypotension or code_blue.")
]
MethodOption = Annotated[str, typer.Option(help="default, or paper for the published method.")]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same model.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="PREDICTOR.NAME=VALUE", help="A training setting. May be repeated."
    ),
]
OutcomeOption = Annotated[
    str | None, typer.Option(help="Use only outcomes of this kind. Default: every kind.")
]


def tuning_from(assignments: list[str] | None, config: Path | None) -> dict[str, dict[str, Any]]:
    """Each predictor's settings: the file's `[tuning.PREDICTOR]` tables, then `--set`."""
    tuning = configured(Tuning, config).tuning
    for assignment in assignments or ():
        target, equals, text = assignment.partition("=")
        predictor, dot, name = target.strip().partition(".")
        if not (equals and dot):
            raise InputError(f"--set takes PREDICTOR.NAME=VALUE, not `{assignment}`.")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text.strip()  # a bare word
        tuning.setdefault(predictor, {})[name] = value
    return tuning
