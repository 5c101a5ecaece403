"""`evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from streams.cli.configuration import ConfigOption, configured
from streams.cli.source import (
    FromOption,
    OutcomesOption,
    Source,
    SourceArgument,
    TimezoneOption,
    ToOption,
    note,
    parse_moment,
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


def command(
    source: SourceArgument,
    out: Annotated[Path, typer.Option(help="The folder for report.html and metrics.json.")],
    models: Annotated[
        str | None, typer.Option(help="A folder of models to judge, or the word example.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, help="Train and judge by cross-validation over people.")
    ] = None,
    test_from: Annotated[
        str | None,
        typer.Option(
            metavar="DATE",
            help="Judge on people who first came from then on. Without --models, train before it.",
        ),
    ] = None,
    allow_training_people: Annotated[
        bool,
        typer.Option(
            "--allow-training-people", help="Judge on people trained on, and mark the report."
        ),
    ] = False,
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
    """Judge models against a simple rule, and write a report."""
    from streams.evaluation.evaluate import Plan, evaluate
    from streams.evaluation.files import prepare_folder
    from streams.learning.fit import Request
    from streams.models import load_models

    if models and folds:
        note("--folds trains a model in each fold, so --models is not used.")
        models = None
    elif models and (assignments or method != "default"):
        note("The models are judged as they are, so --method and --set are not used.")
    plan = Plan(
        models=load_models(models) if models else (),
        folds=folds,
        test_from=parse_moment(test_from, "--test-from", timezone) if test_from else None,
        predictor=predictor,
        allow_training_people=allow_training_people,
        request=Request(method=method, policy=configured(Policy, config), seed=seed),
        tuning=tuning_from(assignments, config),
    )
    prepare_folder(out)
    cohort = Source(source, start, end, outcomes, timezone, config).to_label(outcome)
    evaluation = evaluate(cohort, plan)
    evaluation.write(out, None if models == "example" else models)
    print(evaluation)
    print(f"Wrote {out / 'report.html'} and {out / 'metrics.json'}")
