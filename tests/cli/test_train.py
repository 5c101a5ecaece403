"""`train`, and `model` on what it wrote."""

from dataclasses import replace

import polars as pl
import pytest
from typer.testing import CliRunner

from streams.cli.main import build_app
from streams.code_blue.superalarms import ExplosionError
from streams.cohorts.writing import write_cohort
from streams.errors import InputError
from streams.learning.people import among
from streams.models import load_models, save_models, with_threshold
from tests.code_blue.builders import small_cohort
from tests.evaluation.tables import cohort, pressures, table


def run(*arguments):
    app = build_app(("train", "model"))
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def models(tmp_path):
    save_models(load_models("example"), tmp_path)
    return tmp_path


def test_train_learns_what_it_can_and_says_what_it_could_not_use(tmp_path):
    ward, stray = small_cohort(), table("patient_id time outcome", ("nobody", 0, "code_blue"))
    typed = ward.alarms.head(1).with_columns(alarm=pl.lit("see note on p000"))
    outcomes, alarms = pl.concat([ward.outcomes, stray]), pl.concat([ward.alarms, typed])
    write_cohort(replace(ward, outcomes=outcomes, alarms=alarms), tmp_path / "ward")

    done = run("train", tmp_path / "ward", "--out", tmp_path, "--set", "code_blue.patterns=false")

    [model] = load_models(tmp_path)
    assert model.card.settings["patterns"] is False
    assert len(among(ward.people(), model.trained_on)) == 120
    assert "p000" not in (tmp_path / "code_blue.json").read_text()
    assert "hypotension: skipped. it has no `map` table" in done.stdout
    assert f"{model.id}: code_blue within" in done.stdout
    assert "120 people, 30 events" in done.stdout
    assert "1 of 31 outcomes match no stay" in done.stderr


def test_too_many_patterns_cost_only_their_own_predictor_whose_earlier_model_is_named(
    models, monkeypatch
):
    hypotension, code_blue = load_models(models)

    def train_model(cohort, predictor, request):
        if predictor == "code_blue":
            raise ExplosionError("Raise `supports`.")
        return with_threshold(hypotension, 0.5)

    monkeypatch.setattr("streams.training.train_model", train_model)
    write_cohort(cohort(map=pressures(p=[80])), models / "ward")

    done = run("train", models / "ward", "--out", models)

    new, earlier = load_models(models)
    assert (new.card.threshold, earlier.id) == (0.5, code_blue.id)
    assert "code_blue: skipped. Raise `supports`." in done.stdout
    assert "code_blue.json is an earlier model" in done.stderr


def test_a_cohort_that_teaches_nothing_leaves_earlier_models_as_they_were(models):
    before = [model.id for model in load_models(models)]
    write_cohort(cohort(map=pressures(p=[80] * 200)), models / "ward")
    with pytest.raises(InputError, match=r"(?s)Nothing can be learned.*no episode.*code_blue"):
        run("train", models / "ward", "--out", models)
    assert [model.id for model in load_models(models)] == before


@pytest.mark.parametrize(
    ("out", "options", "cause"),
    [
        ("notes", "", "is a file"),
        ("notes/models", "", "Cannot write to"),
        ("models", "--method magic", "no method `magic`"),
        ("models", "--set ridge=2", "PREDICTOR.NAME=VALUE"),
        ("models", "--set code_blue.suports=1", "code_blue has no setting `suports`"),
        ("models", "--set hypotension.ridge=2 --method paper", "has no setting `ridge`"),
        ("models", "--set sepsis.ridge=2", "no predictor `sepsis`"),
    ],
)
def test_a_slip_in_the_options_is_found_before_the_cohort_is_read(tmp_path, out, options, cause):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match=cause):
        run("train", tmp_path / "absent", "--out", tmp_path / out, *options.split())


def test_model_shows_each_card_and_what_was_learned():
    shown = run("model", "example").stdout
    for model in load_models("example"):
        assert model.id in shown
        assert model.describe()[0].text in shown


def test_a_threshold_goes_into_one_model_and_changes_nothing_else(models):
    old, other = load_models(models)

    run("model", models, "--predictor", "hypotension", "--threshold", 0.14)

    new, untouched = load_models(models)
    assert (new.card.threshold, new.card.alerts_per_day) == (0.14, None)
    assert (new.parameters, new.trained_on) == (old.parameters, old.trained_on)
    assert new.id != old.id
    assert untouched.id == other.id


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--threshold 0.2", "name it with --predictor"),
        ("--predictor code_blue --threshold 14", "at most 1"),
        ("--predictor code_blue --threshold nan", "at most 1"),
        ("--predictor sepsis --threshold 0.2", "no model for `sepsis`"),
    ],
)
def test_a_threshold_that_cannot_be_set_is_refused(models, options, cause):
    with pytest.raises(InputError, match=cause):
        run("model", models, *options.split())
