import json
import subprocess
import sys

import pytest
from scipy.special import expit

from streams.engine.model import Card
from streams.hypotension.model import load
from tests.engine.fakes import trace
from tests.hypotension.patients import risks, run

SHAPE = {"measure": "level", "at": [50, 70, 90], "adds": [4, 1, 0]}
PATTERN = {
    "steps": ["fell 8 mmHg or more", "was 65 mmHg or less"],
    "segment_minutes": 3,
    "gap": 1,
    "adds": 1.5,
}
ADDITIVE = {"type": "additive", "intercept": -4, "shapes": [SHAPE], "patterns": [PATTERN]}
VOTING = {
    "type": "voting",
    "segments": 6,
    "segment_minutes": 2,
    "alphabet": 3,
    "gap": 0,
    "intercept": -1,
    "slope": 2,
    "patterns": [{"letters": "cba", "vote": 1}, {"letters": "abc", "vote": -1}],
}


def model_of(parameters):
    return load(Card("hypotension", threshold=0.45), json.dumps(parameters).encode())


@pytest.mark.parametrize(("level", "adds"), [(30, 4), (50, 4), (60, 2.5), (80, 0.5), (120, 0)])
def test_a_shape_is_straight_between_its_points_and_level_beyond(level, adds):
    assert risks(model_of(ADDITIVE), [level]) == [pytest.approx(expit(adds - 4), abs=1e-6)]


def test_shares_are_the_parts_of_the_log_odds():
    alert = run(model_of(ADDITIVE), trace(0, [75] * 30 + [60] * 5, source="cuff")).alerts[0]
    assert alert.risk == 0.5
    assert [(reason.kind, reason.text, reason.share) for reason in alert.evidence.reasons] == [
        ("measure", "Smoothed MAP is 60 mmHg", 0.625),
        (
            "pattern",
            "In the last 30 min, MAP fell 8 mmHg or more, then within 6 min was 65 mmHg or less",
            0.375,
        ),
    ]


@pytest.mark.parametrize("base", [50, 100])
def test_votes_follow_the_shape_and_not_the_level(base):
    model, falling = model_of(VOTING), [base + 20] * 6 + [base + 11] * 2 + [base] * 4
    assert risks(model, falling)[-1] == pytest.approx(expit(1), abs=1e-6)
    assert risks(model, falling[::-1])[-1] == pytest.approx(expit(-3), abs=1e-6)
    (reason,) = run(model, trace(0, falling)).alerts[0].evidence.reasons
    assert reason.text == "For its own last 12 min, MAP went high, middle, low, each within 2 min"


def test_a_model_describes_its_strongest_terms_first():
    assert [term.weight for term in model_of(ADDITIVE).describe()] == [4, 1.5]
    assert [term.weight for term in model_of(VOTING).describe()] == [1, -1]


@pytest.mark.parametrize("parameters", [{**ADDITIVE, "shapes": []}, VOTING])
def test_a_model_with_no_terms_gives_its_intercept(parameters):
    model = model_of({**parameters, "patterns": []})
    assert risks(model, [70]) == [pytest.approx(expit(parameters["intercept"]), abs=1e-6)]


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({**ADDITIVE, "type": "forest"}, "forest"),
        ({**ADDITIVE, "intercept": 1e9}, "intercept"),
        ({**ADDITIVE, "shapes": [{**SHAPE, "measure": "age"}]}, "no measure 'age'"),
        ({**ADDITIVE, "shapes": [{**SHAPE, "at": [50, 50, 90]}]}, "must rise"),
        ({**ADDITIVE, "shapes": [{**SHAPE, "adds": [1]}]}, "as long as"),
        ({**ADDITIVE, "patterns": [{**PATTERN, "steps": ["rose"]}]}, "unknown step 'rose'"),
        ({**ADDITIVE, "patterns": [{**PATTERN, "steps": []}]}, "steps"),
        ({**ADDITIVE, "patterns": [{**PATTERN, "segment_minutes": 7}]}, "segments last"),
        ({**VOTING, "segments": 65}, "segments"),
        ({**VOTING, "patterns": [{"letters": "ad", "vote": 1}]}, "not one of 'abc'"),
    ],
)
def test_unsound_parameters_are_refused_with_their_cause(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        model_of(parameters)


def test_serving_needs_neither_polars_nor_scikit_learn():
    code = "import sys, streams.hypotension.model; print({'polars', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
