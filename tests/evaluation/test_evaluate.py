import json
from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest
from joblib import parallel_config

from streams import api
from streams.code_blue.superalarms import ExplosionError
from streams.errors import InputError
from streams.evaluation.splits import split_at
from streams.learning.people import fingerprint
from tests.engine.fakes import CountModel, LevelModel, at
from tests.evaluation.tables import cohort, pressures, table

pytestmark = pytest.mark.usefixtures("few_resamples")

EPISODE = [80] * 60 + [62] * 20 + [55] * 40 + [80] * 100
STEADY = [80] * 220
PEOPLE = [(f"stay{n}", 0, f"person{n // 2}", "FM"[n // 2 % 2], 45 + 5 * n) for n in range(8)]
SMALL = cohort(
    map=pressures(**{f"stay{n}": STEADY if n % 2 else EPISODE for n in range(8)}),
    stays=table("patient_id admitted person_id sex age", *PEOPLE),
)


def trained_on(*ids):
    model = LevelModel()
    model.trained_on = fingerprint(pl.DataFrame({"patient_id": ids, "person_id": ids}))
    return model


@pytest.fixture
def trainings(monkeypatch):
    """The cohorts that models are trained on."""
    cohorts = []

    def train_model(training, predictor, request):
        cohorts.append(training)
        return LevelModel()

    monkeypatch.setattr("streams.evaluation.splits.train_model", train_model)
    monkeypatch.setattr("streams.evaluation.evaluate.train_model", train_model)
    with parallel_config("sequential"):
        yield cohorts


def test_metrics_are_plain_json_by_predictor_and_one_that_cannot_be_judged_is_skipped(tmp_path):
    evaluation = api.evaluate(SMALL, [LevelModel(), CountModel()])
    evaluation.write(tmp_path)

    metrics = json.loads((tmp_path / "metrics.json").read_text(), parse_constant=pytest.fail)
    assert list(metrics) == ["hypotension"]
    assert "no `alarms` or `labs`" in evaluation.skipped["code_blue"]
    model, judged = metrics["hypotension"]["model"], metrics["hypotension"]["judged_on"]
    # Of each episode's 56 positive minutes, 16 are at 62 mmHg and 40 tie with all negatives.
    assert model["auroc"] == pytest.approx((16 + 40 / 2) / 56, abs=1e-6)
    assert (model["published_caught"], model["published_median_lead_minutes"]) == (1, 20)
    assert (judged["people"], judged["stays"], judged["events"]) == (4, 8, 4)
    assert metrics["hypotension"]["verdict"]["finding"] == "too_few"


def test_groups_share_out_the_stays_and_one_with_no_event_has_no_auroc():
    groups = api.evaluate(SMALL, [LevelModel()]).metrics["hypotension"]["groups"]
    assert list(groups) == ["sex", "age"]
    counts = {name: (group["stays"], group["events"]) for name, group in groups["age"].items()}
    assert counts == {
        "49 or under": (1, 1),
        "50 to 64": (3, 1),
        "65 to 79": (3, 2),
        "80 or over": (1, 0),
    }
    assert groups["age"]["80 or over"]["model"]["auroc"] is None


def test_the_threshold_table_gives_at_the_models_threshold_what_the_engine_published(ward):
    for metrics in api.evaluate(ward, [LevelModel(0.4), CountModel(0.85)]).metrics.values():
        own = metrics["models"][0]["threshold"]
        [row] = [row for row in metrics["thresholds"] if row["threshold"] == own]
        assert row["published_alerts_per_day"] > 0
        for key in ("published_alerts_per_day", "published_caught", "published_precision"):
            assert row[key] == metrics["model"][key]


def test_forecasts_are_scored_even_where_the_pressure_shows_no_episode(tmp_path):
    forecasts = table("patient_id time group label", ("h", 90, "A", "H"), ("c", 90, "A", "C"))
    records = cohort(map=pressures(h=[64] * 90, c=[80] * 90), forecasts=forecasts)
    evaluation = api.evaluate(records, [LevelModel()])
    evaluation.write(tmp_path)
    event = evaluation.metrics["hypotension"]["forecasts"]["event_1"]
    assert event["model"] == {"by_threshold": 2, "by_rank": 2, "auroc": 1}
    assert evaluation.metrics["hypotension"]["model"]["auroc"] is None


def test_it_is_an_error_if_nothing_can_be_judged():
    with pytest.raises(InputError, match="show no episode"):
        api.evaluate(cohort(map=pressures(p=STEADY)), [LevelModel()])


def test_a_model_that_gave_no_score_is_judged_as_knowing_nothing(tmp_path):
    unheard = cohort(
        stays=table("patient_id admitted discharged", ("p", 0, 900), ("q", 0, 900)),
        outcomes=table("patient_id time outcome", ("p", 800, "code_blue")),
        labs=table("patient_id time test value", ("q", 950, "lactate", 1.0)),
    )
    evaluation = api.evaluate(unheard, [CountModel()])
    evaluation.write(tmp_path)
    metrics = evaluation.metrics["code_blue"]
    assert (metrics["model"]["auroc"], metrics["baseline"]["auroc"]) == (0.5, 0.5)


def test_rows_that_an_export_doubled_change_no_figure(ward):
    doubled = replace(ward, alarms=pl.concat([ward.alarms, ward.alarms]))
    once, twice = (api.evaluate(c, [CountModel(0.85)]).metrics for c in (ward, doubled))
    assert once == twice


def test_a_stay_of_one_event_is_resampled_as_it_is_counted():
    # Each brief control outranks the cases, so leaving them out would give an AUROC of 1.
    long = [(f"long{n}", 0, 600) for n in range(40)]
    brief = [(f"brief{n}", 0, f"alarm{kind}") for n in range(20) for kind in range(2)]
    patients = cohort(
        stays=table("patient_id admitted discharged", *long),
        alarms=table("patient_id time alarm", *brief, *((f"long{n}", 9, "a") for n in range(20))),
        outcomes=table("patient_id time outcome", *((f"long{n}", 600, "x") for n in range(20))),
    )
    metrics = api.evaluate(patients, [CountModel()]).metrics["code_blue"]
    low, high = metrics["model"]["intervals"]["auroc"]
    assert low < metrics["model"]["auroc"] == 0.5 < high
    assert (metrics["judged_on"]["stays"], metrics["judged_on"]["stays_left_out"]) == (60, 0)
    caveats = " ".join(metrics["verdict"]["caveats"])
    assert "20 of 60 stays have no data to score" in caveats
    assert "100% of alarms and lab results have names that the model never saw" in caveats


def test_merged_ids_are_one_person():
    merges = [("a", 1, "merge", "b"), ("b", 2, "merge", "c"), ("c", 3, "merge", "a")]
    patients = cohort(
        stays=table("patient_id admitted person_id", ("c", 0, "cy"), ("d", 0, None)),
        movements=table("patient_id time action into", *merges),
    )
    assert patients.people()["person_id"].to_list() == ["cy", "cy", "cy", "d"]


@pytest.mark.parametrize("known_as", ["person1", "stay2"])
def test_judging_on_a_person_trained_on_is_refused_unless_asked_and_then_marked(known_as):
    models = [trained_on(known_as, "someone else")]
    with pytest.raises(InputError, match="1 of these 4 people"):
        api.evaluate(SMALL, models)
    marked = api.evaluate(SMALL, models, allow_training_people=True)
    assert marked.metrics["hypotension"]["verdict"]["finding"] == "not_independent"


def test_no_fold_is_trained_on_any_stay_of_a_person_that_it_scores(trainings):
    run = api.evaluate(SMALL, folds=2).results["hypotension"].trial.run
    assert len(trainings) == 2
    assert len(run.scores) == len(SMALL.map)
    for fold, training in enumerate(trainings):
        scored = SMALL.people().join(run.scores.filter(fold=fold), on="patient_id", how="semi")
        assert len(scored) == len(training.people()) == 4
        assert set(scored["person_id"]).isdisjoint(training.people()["person_id"])


def test_more_folds_than_people_with_the_outcome_are_refused(trainings):
    with pytest.raises(InputError, match="only 4 people have the outcome"):
        api.evaluate(SMALL, folds=5)


def test_a_person_on_both_sides_of_the_date_is_kept_out_of_the_later_one(trainings):
    is_later = pl.col("patient_id") >= "stay3"
    day = pl.when(is_later).then(timedelta(days=1)).otherwise(timedelta())
    spread = replace(
        SMALL,
        map=SMALL.map.with_columns(pl.col("time") + day),
        stays=SMALL.stays.with_columns(pl.col("admitted") + day),
    )
    result = api.evaluate(spread, test_from=at(200)).results["hypotension"]
    [training] = trainings
    assert training.map["time"].max() == at(199)
    assert result.trial.judge.stays["person_id"].unique().sort().to_list() == ["person2", "person3"]


def test_too_many_patterns_in_a_fold_skip_the_predictor_with_the_remedy(trainings, monkeypatch):
    def explode(*_):
        raise ExplosionError("Raise `supports`.")

    monkeypatch.setattr("streams.evaluation.splits.train_model", explode)
    with pytest.raises(InputError, match=r"hypotension: It could not be trained .* `supports`"):
        api.evaluate(SMALL, folds=2)


def test_a_date_after_everyone_came_is_refused():
    with pytest.raises(InputError, match="Nobody in ward first came on or after"):
        split_at(SMALL, at(1))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "Give --models"),
        ({"folds": 1}, "2 folds or more"),
        ({"folds": 2, "method": "magic"}, "no method `magic`"),
        ({"models": [LevelModel(0.4), LevelModel(0.6)]}, "one model of a predictor"),
        ({"folds": 2, "test_from": at(0)}, "not both"),
        ({"folds": 2, "models": [LevelModel()]}, "leave out --models"),
        ({"test_from": at(0)}, "nothing to train on in ward before"),
        ({"test_from": "2024-03-01"}, "must be a datetime"),
        ({"folds": 2, "predictor": "sepsis"}, "no predictor `sepsis`"),
        ({"models": [LevelModel()], "predictor": "code_blue"}, "None of the models"),
    ],
)
def test_options_that_do_not_go_together_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        api.evaluate(SMALL, **options)


@pytest.mark.parametrize("hours", [0.51, 7, 19.3])
def test_cutting_a_cohort_leaves_earlier_scores_and_alerts_unchanged(ward, hours):
    models = api.load_models("example")
    few = ward.only(ward.outcomes["patient_id"].head(2))
    cut = few.map["time"].min() + timedelta(hours=hours)

    whole, early = api.replay(few, models), api.replay(few.between(end=cut), models)

    assert set(early.scores["predictor"]) == {"hypotension", "code_blue"}
    assert early.scores.equals(whole.scores.filter(pl.col("time") < cut))
    assert early.alerts.equals(whole.alerts.filter(pl.col("time") < cut))


def test_a_slip_in_one_predictors_settings_is_found_before_another_is_trained(trainings):
    with pytest.raises(InputError, match="code_blue has no setting `suports`"):
        api.evaluate(SMALL, folds=2, tuning={"code_blue": {"suports": 1}})
    assert trainings == []
