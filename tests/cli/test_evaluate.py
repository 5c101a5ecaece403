import json
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from streams.cli.main import build_app
from streams.cohorts.simulation import simulate
from streams.cohorts.writing import write_cohort
from streams.errors import InputError

WARD = simulate(10, 30, seed=5, end=datetime(2026, 1, 2, tzinfo=UTC), episodes_per_bed_day=2)


@pytest.fixture
def run(tmp_path):
    write_cohort(WARD, tmp_path / "ward")

    def run(command, options):
        arguments = [command, str(tmp_path / "ward"), "--out", str(tmp_path), *options.split()]
        return CliRunner().invoke(build_app((command,)), arguments, catch_exceptions=False)

    return run


def test_folds_train_real_models_with_the_settings_given(run, tmp_path):
    done = run("evaluate", "--folds 2 --predictor hypotension --set hypotension.min_episodes=2")

    metrics = json.loads((tmp_path / "metrics.json").read_text())["hypotension"]
    assert len({model["id"] for model in metrics["models"]}) == 2
    assert metrics["model"]["auroc"] > 0.8
    assert f"AUROC: model {metrics['model']['auroc']:.3f} (" in done.stdout
    assert "The patients are simulated" in done.stdout
    assert "2-fold cross-validation" in (tmp_path / "report.html").read_text()


def test_a_setting_that_stops_training_before_the_date_is_reported(run):
    with pytest.raises(InputError, match=r"hypotension: It could not be trained.*999"):
        run("evaluate", "--test-from 2026-01-01T06:00Z --set hypotension.min_episodes=999")


def test_replay_of_a_stretch_of_time_accounts_for_its_events(run, tmp_path):
    done = run("replay", "--models example --to 2026-01-01")

    events = WARD.between(end=datetime(2026, 1, 1, tzinfo=UTC)).event_count()
    scores = [json.loads(line) for line in (tmp_path / "scores.jsonl").read_text().splitlines()]
    assert done.stdout.startswith(f"{events:,} events")
    assert f"{len(scores):,} scores" in done.stdout
    assert {score["predictor"] for score in scores} == {"hypotension", "code_blue"}
