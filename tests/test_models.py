import json
from pathlib import Path

import pytest

from streams import api
from streams.errors import InputError
from streams.models import EXAMPLES, load_model, load_models, save_models, with_threshold
from tests.evaluation.tables import cohort, pressures, table

# Files as releases wrote them, trained on made-up patients. Add to them; never rewrite one.
STORED = Path(__file__).parent / "stored_models"
SINKING = cohort(
    map=pressures(p=[95 - minute / 20 - minute * 2 % 23 for minute in range(180)]),
    alarms=table(
        "patient_id time alarm value",
        *(("p", m, name, 140.0) for m in range(0, 120, 20) for name in ("HR_HIGH", "BP_SYS_LOW")),
    ),
    labs=table(
        "patient_id time test value unit flag",
        ("p", 0, "lactate", 1.0, "mmol/L", "N"),
        ("p", 30, "lactate", 6.0, "mmol/L", "H"),
    ),
)


@pytest.mark.parametrize(
    ("name", "mean_risk"),
    [
        ("format-1/hypotension-default", 0.2958),
        ("format-1/hypotension-paper", 0.1042),
        ("format-1/code_blue-default", 0.7415),
        ("format-1/code_blue-paper", 0.7711),
    ],
)
def test_a_stored_model_opens_and_scores_as_it_did(name, mean_risk):
    model = load_model(STORED / f"{name}.json")
    assert name.endswith(f"{model.card.predictor}-{model.card.method}")
    assert model.describe()
    assert api.replay(SINKING, [model]).scores["risk"].mean() == pytest.approx(mean_risk, abs=1e-4)


def test_a_saved_model_is_the_same_when_loaded(tmp_path):
    models = load_models("example")
    save_models(models, tmp_path / "new")
    assert len(list((tmp_path / "new").iterdir())) == 2
    for saved, loaded in zip(models, load_models(tmp_path / "new"), strict=True):
        assert (loaded.id, loaded.card) == (saved.id, saved.card)
        assert loaded.trained_on == saved.trained_on != ""


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2, "card": "laid out anew"}, "is in model format 2.*Upgrade"),
        ({"parameters": {}}, "is not a usable model"),
        ({"card": {"predictor": "hypotension", "threshold": 7}}, "is not a usable.*threshold"),
        ({"card": {"predictor": "sepsis"}}, "is not a usable.*no predictor `sepsis`"),
        ({"trained_on": "cut"}, "is not a usable.*trained_on"),
    ],
)
def test_a_newer_or_altered_file_is_refused_by_name(tmp_path, change, cause):
    content = json.loads((EXAMPLES / "hypotension.json").read_text()) | change
    (tmp_path / "hypotension.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=rf"hypotension\.json {cause}"):
        load_models(tmp_path)


@pytest.mark.parametrize("content", [b"", b'{"format": 1, "card": {', b"\xff\xfe", b"[]"])
def test_a_broken_file_is_refused_by_name(tmp_path, content):
    (tmp_path / "code_blue.json").write_bytes(content)
    with pytest.raises(InputError, match=r"code_blue\.json is not a usable model"):
        load_models(tmp_path)


def test_a_folder_with_no_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="Run `train`"):
        load_models(tmp_path)


def test_a_folder_called_example_is_not_passed_over_for_the_built_in_models(tmp_path, monkeypatch):
    own = with_threshold(load_models("example")[0], 0.77)
    monkeypatch.chdir(tmp_path)
    save_models([own], "example")
    with pytest.raises(InputError, match=r"Write \./example"):
        load_models("example")
    assert [model.id for model in load_models("./example")] == [own.id]
