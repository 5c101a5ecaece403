"""Fill the page's templates."""

import shlex
from collections.abc import Mapping
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from streams.evaluation.bootstrap import RESAMPLES
from streams.evaluation.metrics import Result
from streams.evaluation.report.accumulations import accumulations
from streams.evaluation.report.charts import charts
from streams.evaluation.report.timelines import timelines
from streams.evaluation.report.wording import Words
from streams.evaluation.verdict import FEWEST_PEOPLE_WITH_EVENTS


def render(results: Mapping[str, Result], skipped: Mapping[str, str], models_folder: str) -> str:
    environment = Environment(
        loader=PackageLoader("streams.evaluation.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["spaced"] = lambda name: name.replace("_", " ")
    environment.filters["whole"] = "{:,.0f}".format
    sections = [
        {
            "metrics": result.metrics,
            "words": Words(result.trial.judge),
            "lead_minutes": result.trial.judge.lead_minutes,
            "own_measures": list(result.model.at_threshold),
            "terms": result.trial.run.models[0].describe(),
            "charts": charts(result),
            "accumulations": accumulations(result),
            "timelines": timelines(result),
        }
        for result in results.values()
    ]
    return environment.get_template("report.html").render(
        sections=sections,
        skipped=skipped,
        models_folder=shlex.quote(models_folder),
        resamples=RESAMPLES,
        fewest_people=FEWEST_PEOPLE_WITH_EVENTS,
        version=version("icu-streams"),
    )
