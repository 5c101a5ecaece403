"""`tables`."""

from typing import Annotated, Any

import typer

from streams.cli.configuration import ConfigOption, configured
from streams.cli.source import (
    FromOption,
    OutcomesOption,
    Source,
    SourceArgument,
    TimezoneOption,
    ToOption,
)
from streams.cli.training_options import OutcomeOption, SeedOption, SetOption, tuning_from
from streams.engine.policy import Policy
from streams.errors import InputError
from streams.terminal import printable

_TITLES = {"precision": "Table 1: tuned for precision", "f1": "Table 2: tuned for F1"}


def command(
    source: SourceArgument,
    folds: Annotated[int, typer.Option(min=2, max=10, help="Folds, dealt by person.")] = 5,
    seed: SeedOption = 0,
    assignments: SetOption = None,
    outcome: OutcomeOption = None,
    start: FromOption = None,
    end: ToOption = None,
    outcomes: OutcomesOption = None,
    timezone: TimezoneOption = None,
    config: ConfigOption = None,
) -> None:
    """Print the code blue paper's Tables 1 and 2 for a cohort, in Markdown."""
    from streams.code_blue.judging import PAPER_LEAD_HOURS
    from streams.code_blue.settings import PaperSettings
    from streams.code_blue.study import Study
    from streams.code_blue.tables import decisions
    from streams.evaluation.bootstrap import Bootstrap
    from streams.learning.fit import CannotLabelError
    from streams.learning.tuning import tuned
    from streams.models import check_predictors

    tuning = tuning_from(assignments, config)
    check_predictors(tuning)
    settings = tuned(PaperSettings(), tuning.get("code_blue"), "code_blue")
    cohort = Source(source, start, end, outcomes, timezone, config).to_label(outcome)
    try:
        study = Study.of(cohort, configured(Policy, config))
        tables = decisions(study, settings, folds, seed)
    except CannotLabelError as error:
        raise InputError(f"No tables can be made from {cohort.name}: {error}") from None

    judge, cases = study.judge, study.stays["event"].count()
    bootstrap = Bootstrap(judge.stays["person_id"], judge.stays["judged"].to_numpy(), seed)
    about = (
        f"{cohort.name}{' (simulated)' * cohort.simulated}: {cases:,} cases of {judge.outcome}"
        f"{' (a stand-in outcome)' * judge.stand_in} and {len(study.stays) - cases:,} controls."
    )
    print(printable(about))
    print(f"{folds} folds over people; 95% intervals. The hours are the T of Sensitivity@L(T).")
    header = ["", *(f"{hours:g} h" for hours in PAPER_LEAD_HOURS), "AFRR", "WTDR"]
    for metric, rows in tables.items():
        lines = [header, ["---"] * len(header)]
        for name, called in rows.items():
            estimates = bootstrap.estimate(judge.at_threshold(called))
            lines.append([name, *(_cell(estimates, key) for key in estimates["intervals"])])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        print(f"\n{_TITLES[metric]}\n")
        for line in lines:
            print(f"| {' | '.join(map(str.ljust, line, widths))} |")


def _cell(estimates: dict[str, Any], measure: str) -> str:
    value, interval = estimates[measure], estimates["intervals"][measure]
    if value is None:
        return "none"
    scale, unit, places = (1, "", 1) if measure == "wtdr" else (100, "%", 0)
    bounds = " to ".join(f"{bound * scale:.{places}f}" for bound in interval or ())
    return f"{value * scale:.1f}{unit}" + (f" ({bounds})" if bounds else "")
