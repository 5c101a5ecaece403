"""`train`, and the options that it shares with `evaluate`."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from streams.cli.configuration import ConfigOption, Tuning, configured
from streams.cli.source import (
    FromOption,
    OutcomesOption,
    Source,
    SourceArgument,
    TimezoneOption,
    ToOption,
    note,
)
from streams.engine.policy import Policy
from streams.errors import InputError
from streams.terminal import printable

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


def command(
    source: SourceArgument,
    out: Annotated[Path, typer.Option(help="The folder to write the models to.")],
    predictor: PredictorOption = None,
    method: MethodOption = "default",
    seed: SeedOption = 0,
    assignments: SetOption = None,
    outcome: OutcomeOption = None,
    start: FromOption = None,
    end: ToOption = None,
    outcomes: OutcomesOption = None,
    timezone: TimezoneOption = None,
    config: ConfigOption = None,
) -> None:
    """Learn each predictor that the data supports."""
    from streams.cli.model import summary
    from streams.code_blue.cases import find_cases
    from streams.evaluation.files import prepare_folder
    from streams.learning.fit import Request
    from streams.learning.outcomes import with_outcome
    from streams.models import PREDICTORS, save_models
    from streams.training import train_models

    request = Request(method=method, policy=configured(Policy, config), seed=seed)
    tuning = tuning_from(assignments, config)
    prepare_folder(out)
    cohort = with_outcome(Source(source, start, end, outcomes, timezone, config).cohort(), outcome)
    trained = train_models(cohort, request, [predictor] if predictor else PREDICTORS, tuning)
    save_models(trained.models, out)
    for name, why in trained.skipped.items():
        print(printable(f"{name}: skipped. {why}"))
    for model in trained.models:
        print(summary(model))
    used_outcomes = any(model.card.predictor == "code_blue" for model in trained.models)
    if used_outcomes and (unmatched := len(find_cases(cohort, request.policy).unmatched)):
        note(
            f"{unmatched:,} of {len(cohort.outcomes):,} outcomes match no stay, and were not "
            "learned from. `evaluate` lists them."
        )
