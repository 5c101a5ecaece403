from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from joblib import parallel_config
from typer.testing import CliRunner

from streams.cli.main import build_app
from streams.code_blue.matching import matched
from streams.code_blue.paper_method import PaperMethod
from streams.code_blue.settings import PaperSettings
from streams.code_blue.study import IS_CASE, Study
from streams.code_blue.tables import REPRESENTATIONS
from streams.code_blue.tokens import Token
from streams.code_blue.vocabulary import binned_tokens, series_of
from streams.cohorts.writing import write_cohort
from streams.engine.policy import Policy
from streams.learning.fit import Request
from streams.learning.scores import score_cohort
from streams.training import train_model
from tests.code_blue.builders import HIGH_LACTATE, small_cohort

# At a lower support, the maximal sets of so few tokens take in the noise as well.
QUICK = {
    "folds": 2,
    "window_hours": [2, 4],
    "supports": [0.8],
    "c_values": [3],
    "case_weights": [1, 2],
}


@pytest.fixture(autouse=True)
def _one_process():
    with parallel_config("sequential"):
        yield


@pytest.fixture(scope="module")
def study():
    return Study.of(small_cohort(), Policy())


@pytest.fixture(scope="module")
def method(study):
    return PaperMethod(study, PaperSettings(**QUICK), seed=0)


def test_an_alarms_values_are_cut_between_the_cases_and_the_controls(study):
    (heart,) = (series for series in series_of(study) if series.name == "HR_HIGH")
    low, high = binned_tokens(heart, hours_before=4)
    assert low == Token("alarm", "HR_HIGH", below=high.at_least)
    assert 125 < high.at_least < 135


def test_superalarms_are_the_planted_tokens_and_fire_far_more_in_cases(study, method):
    best = method.superalarms.patterns[0]
    assert {token.name for token in best} == {"HR_HIGH", "BP_SYS_LOW", "lactate"}
    assert HIGH_LACTATE in best
    assert method.superalarms.triggers(study).select(IS_CASE.mean()).item() > 0.7


def test_controls_are_matched_on_unit_then_sex_then_age():
    cohort = small_cohort(cases=10, controls=50)
    kinds = [("A", "F", 70), ("B", "F", 70), ("A", "M", 70), ("A", "F", 30), ("A", "F", 68)]
    kinds.append(("B", "M", 70))
    columns = pl.DataFrame(np.repeat(kinds, 10, axis=0), ["unit", "sex", "age"], orient="row")
    stays = cohort.stays.with_columns(*columns.cast({"age": float}))
    study = Study.of(replace(cohort, stays=stays), Policy())
    taken = [set(np.flatnonzero(matched(study, count, seed=0)) // 10) for count in (1, 2, 3, 9)]
    assert taken == [{0, 4}, {0, 4, 3}, {0, 4, 3, 2}, set(range(6))]


@pytest.mark.parametrize("representation", REPRESENTATIONS)
def test_each_representation_is_served_with_the_papers_own_decisions(study, method, representation):
    cohort, tuning = small_cohort(), {**QUICK, "representation": representation}
    model = train_model(cohort, "code_blue", Request("paper", tuning))
    served = score_cohort(cohort, model, Policy())
    assert study.judge.ranking(served).auroc() > 0.95

    parameters, chosen = method.classify(representation, ("f1",))["f1"]
    rows = study.scores["row"].to_numpy()
    called = study.tape.weighted_sums(parameters, rows) + parameters.intercept > 0
    risks = served["risk"]
    assert np.count_nonzero(risks >= model.card.threshold) == pytest.approx(called.sum(), rel=0.01)
    assert called.any()
    assert model.card.settings["chosen"] == chosen


def test_the_tables_command_prints_both_tables_with_a_row_of_raw_triggers(tmp_path):
    write_cohort(small_cohort(), tmp_path / "small", "csv")
    options = [f"--set=code_blue.{name}={value}" for name, value in QUICK.items()]
    result = CliRunner().invoke(
        build_app(("tables",)), ["tables", str(tmp_path / "small"), "--folds=2", *options]
    )
    assert "30 cases of code_blue and 90 controls" in result.output
    for table in result.output.split("\nTable ")[1:3]:
        lines = [line.split("|")[1:-1] for line in table.splitlines() if line.startswith("|")]
        rows = {name.strip(): cells for name, *cells in lines[2:]}
        assert list(rows) == [*REPRESENTATIONS, "raw triggers"]
        at_one_hour = {name: float(cells[1].split("%")[0]) for name, cells in rows.items()}
        assert (
            70
            < min(at_one_hour.values())
            <= max(at_one_hour.values())
            == at_one_hour["raw triggers"]
        )
    assert result.output.count("raw triggers") == 2
