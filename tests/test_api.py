import json
import re
from pathlib import Path

from streams import api
from streams.cohorts.writing import write_cohort
from tests.code_blue.builders import small_cohort
from tests.evaluation.tables import cohort, table

DOCS = Path(__file__).parents[1] / "docs" / "evaluating.md"


def test_the_example_in_the_docs_runs_and_learns_the_simulated_episodes(tmp_path, monkeypatch):
    [example] = re.findall(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names = {}

    exec(example, names)

    assert "raised" in names["alerts"]["state"]
    assert [model.id for model in api.load_models("models")] == [names["models"][0].id]
    metrics = json.loads(Path("judged/metrics.json").read_text())
    assert metrics["hypotension"]["model"]["auroc"] > 0.8


def test_a_cohort_can_be_loaded_with_one_kind_of_outcome(tmp_path):
    ward = cohort(
        stays=table("patient_id admitted", ("p", 0), ("q", 0)),
        outcomes=table("patient_id time outcome", ("p", 9, "code_blue"), ("q", 9, "sepsis")),
    )
    write_cohort(ward, tmp_path, "csv")
    assert api.load_cohort(tmp_path, outcome="sepsis").outcomes["patient_id"].to_list() == ["q"]


def test_train_warns_of_a_predictor_that_it_skips(caplog):
    api.train(small_cohort(), tuning={"code_blue": {"patterns": False}})
    assert "hypotension: skipped. it has no `map` table" in caplog.text
