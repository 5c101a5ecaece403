"""`train`."""

from pathlib import Path
from typing import Annotated

import typer

from streams.cli.configuration import ConfigOption, configured
from streams.cli.model import summary
from streams.cli.source import (
    FromOption,
    OutcomesOption,
    Source,
    SourceArgument,
    TimezoneOption,
    ToOption,
    note,
)
from streams.cli.training_options import (
    MethodOption,
    OutcomeOption,
    PredictorOption,
    SeedOption,
    SetOption,
    tuning_from,
)
from streams.engine.policy import Policy
from streams.terminal import printable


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
    from streams.code_blue.cases import find_cases
    from streams.evaluation.files import prepare_folder
    from streams.learning.fit import Request
    from streams.models import PREDICTORS, save_models
    from streams.training import check_tuning, train_models

    request = Request(method=method, policy=configured(Policy, config), seed=seed)
    tuning = tuning_from(assignments, config)
    predictors = [predictor] if predictor else PREDICTORS
    check_tuning(request, predictors, tuning)
    prepare_folder(out)
    cohort = Source(source, start, end, outcomes, timezone, config).to_label(outcome)
    trained = train_models(cohort, request, predictors, tuning)
    save_models(trained.models, out)
    for name, why in trained.skipped.items():
        print(printable(f"{name}: skipped. {why}"))
        if (earlier := out / f"{name}.json").exists():
            note(printable(f"{earlier} is an earlier model, and stays in use until you remove it."))
    for model in trained.models:
        print(summary(model))
    used_outcomes = any(model.card.predictor == "code_blue" for model in trained.models)
    if used_outcomes and (unmatched := len(find_cases(cohort, request.policy).unmatched)):
        note(
            f"{unmatched:,} of {len(cohort.outcomes):,} outcomes match no stay, and were not "
            "learned from. `evaluate` lists them."
        )
