import json
import subprocess
import sys
from math import exp

import msgspec
import numpy as np
import pytest

from streams.code_blue.memory import Window, half_life
from streams.code_blue.model import load
from streams.code_blue.parameters import Level, Standing
from streams.code_blue.tokens import Token
from streams.engine.engine import Engine
from streams.engine.history import History
from streams.engine.model import Card
from streams.models import EXAMPLES, load_models
from tests.code_blue.builders import (
    FAST_HEART,
    HIGH_LACTATE,
    LOW_PRESSURE,
    model_of,
    state_after,
    triggers,
)
from tests.engine.fakes import alarm, at, lab, reading

RISING_LACTATE = Token("change", "lactate", at_least=0.5, unit="mmol/L")
LACTATE_OVER_4 = Token("result", "lactate", at_least=4, unit="mmol/L")
TOKENS = [
    FAST_HEART,
    LOW_PRESSURE,
    Token("alarm", "HR_HIGH", at_least=3, below=6),
    HIGH_LACTATE,
    RISING_LACTATE,
    LACTATE_OVER_4,
    Token("change", "lactate", below=-0.5, unit="mmol/L"),
    Token("measured", "ph"),
    Token("flag", "ph", "L"),
]


def fired(tokens, events, **options):
    model = model_of([triggers(*tokens)], half_life(1e6), **options)
    return model.accumulated(state_after(model, events), events[-1].time.timestamp())[0].round(2)


def is_active(token, events, window_hours):
    """From the definition: `events` is everything so far."""
    own = [e for e in events if (e.alarm if e.kind == "alarm" else e.test) == token.name]
    low, high = token.bounds

    def age(event, later=events[-1]):
        return (later.time - event.time).total_seconds() / 3600

    if token.kind == "alarm":
        recent = [event.value for event in own if age(event) <= window_hours]
        return any(not token.bounded or (v is not None and low <= v < high) for v in recent)
    if not own or age(own[-1]) > 24:
        return False
    if token.kind in ("measured", "flag"):
        return token.kind == "measured" or own[-1].flag == token.flag
    if token.kind == "result":
        return own[-1].unit == token.unit and low <= own[-1].value < high
    if len(own) < 2 or age(own[-2], own[-1]) > 24:
        return False
    return (
        own[-1].unit == own[-2].unit == token.unit and low <= own[-1].value - own[-2].value < high
    )


def random_events(random, count):
    events = []
    for minute in np.cumsum(random.choice([1, 20, 90, 900], count, p=[0.4, 0.4, 0.17, 0.03])):
        name = str(random.choice(["HR_HIGH", "BP_SYS_LOW", "PVC", "lactate", "ph"]))
        value = float(random.integers(0, 9))
        if name.isupper():
            events.append(alarm(int(minute), name, value or None))
        else:
            flag, unit = random.choice(["H", "L", "N", None]), random.choice(["mmol/L"] * 3 + ["g"])
            events.append(lab(int(minute), name, value, flag=flag, unit=str(unit)))
    return events


@pytest.mark.parametrize("seed", range(10))
def test_patterns_fire_on_random_events_just_when_the_definition_says(seed):
    random = np.random.default_rng(seed)
    events = random_events(random, 200)
    sizes = [1, 1, 1, 2, 2, 2, 2, 3, 3]
    patterns = [[TOKENS[i] for i in random.permutation(len(TOKENS))[:size]] for size in sizes]
    model = model_of([triggers(*pattern) for pattern in patterns], Window(1e6), window_hours=2)

    def fires(pattern, so_far):
        newest = so_far[-1:]
        arrived = (is_active(t, so_far[-1:] if t.kind == "alarm" else so_far, 2) for t in pattern)
        name = newest[0].alarm if newest[0].kind == "alarm" else newest[0].test
        just = any(came and t.name == name for t, came in zip(pattern, arrived, strict=True))
        return just and all(is_active(token, so_far, 2) for token in pattern)

    expected = [sum(fires(p, events[: n + 1]) for n in range(len(events))) for p in patterns]
    counted = model.accumulated(state_after(model, events), events[-1].time.timestamp())
    assert counted.tolist() == expected
    assert sum(expected) > 20


def test_an_alarm_is_active_for_the_window_and_a_lab_for_a_day():
    assert fired([FAST_HEART, LOW_PRESSURE], [alarm(0), alarm(60, "BP_SYS_LOW")]) == 1
    assert fired([FAST_HEART, LOW_PRESSURE], [alarm(0), alarm(61, "BP_SYS_LOW")]) == 0
    assert fired([FAST_HEART, HIGH_LACTATE], [lab(0), alarm(1440), alarm(1441)]) == 1


def test_values_in_another_unit_are_never_compared_but_their_flags_count():
    other = [lab(0, value=1, unit="mmol/L", flag=None), lab(9, value=36, unit="mg/dL")]
    assert fired([LACTATE_OVER_4], other) == fired([RISING_LACTATE], other) == 0
    assert fired([RISING_LACTATE], [other[1], lab(20, value=40, unit="mmol/L")]) == 0
    assert fired([LACTATE_OVER_4], [lab(0, value=5, unit=None)]) == 0
    assert fired([HIGH_LACTATE], other) == 1


def test_a_result_without_a_flag_counts_by_its_value_in_any_letter_case_of_the_unit():
    assert fired([LACTATE_OVER_4], [lab(0, value=5, unit="MMOL/l", flag=None)]) == 1


def test_a_late_normal_result_does_not_displace_a_newer_high_one():
    model = model_of([Standing("", 1, HIGH_LACTATE, 24)])
    events = [lab(60), lab(30, value=1, flag="N")]
    first, second = Engine([model]).apply(events).scores
    assert first.risk == second.risk > 0.7


def test_an_alarm_that_repeats_every_minute_counts_as_one_that_repeats_every_hour():
    storm, hourly = ([alarm(minute) for minute in range(0, 181, step)] for step in (1, 60))
    assert fired([FAST_HEART], storm, spacing_minutes=60) == 4
    assert fired([FAST_HEART], hourly, spacing_minutes=60) == 4


def test_a_term_that_saturates_adds_no_more_than_its_weight():
    model = model_of([triggers(FAST_HEART, weight=2, full_at=3)], Window(6), intercept=-2)
    risks = [score.risk for score in Engine([model]).apply(map(alarm, range(50))).scores]
    assert risks[0] == pytest.approx(1 / (1 + exp(1)), abs=1e-6)
    assert set(risks[2:]) == {0.5}


def test_a_pressure_term_reads_the_last_hour_and_is_0_when_that_is_empty():
    model = model_of([Level("low MAP", 2, "map", 60, none_at=70, full_at=50)], intercept=-1)
    events = [reading(0, 120), reading(70, 55), reading(75, 65), alarm(76), alarm(140)]
    scores = Engine([model]).apply(events).scores
    assert [score.risk for score in scores[-2:]] == [0.5, 0.268941]


def test_reasons_are_in_clinical_words_with_shares_of_what_raises_the_risk():
    shock = triggers(FAST_HEART, LOW_PRESSURE, RISING_LACTATE, weight=3)
    terms = [
        shock,
        Standing("high lactate", 0.25, HIGH_LACTATE, 1e6),
        Standing("lactate 4 or more", 0.75, LACTATE_OVER_4, 1e6),
        Standing("lactate was measured", -1, Token("measured", "lactate"), 1e6),
        triggers(Token("alarm", "PVC")),
    ]
    model = model_of(terms, Window(6))
    labs = [lab(minute, value=value, unit="mmol/L") for minute, value in ((0, 3), (5, 5))]
    state = state_after(model, [*labs, alarm(6), alarm(7, "BP_SYS_LOW")])
    assert [
        msgspec.structs.astuple(r) for r in model.explain(state, History(), at(7).timestamp())
    ] == [
        (
            "pattern",
            "high heart rate + low systolic pressure + rising lactate",
            0.75,
            ("HR_HIGH", "BP_SYS_LOW", "lactate"),
        ),
        ("measure", "lactate 4 or more", 0.25, ("lactate",)),
    ]
    assert model.describe()[0].text == shock.text


def test_a_model_with_no_terms_gives_its_base_rate_and_no_reasons():
    model = model_of([])
    state = state_after(model, [alarm(0), lab(1)])
    assert (model.risk(state, History(), 0.0), model.explain(state, History(), 0.0)) == (0.5, [])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda p: p.update(memories={}), "memory `memory`"),
        (lambda p: p.update(window_hours=0), "window_hours"),
        (lambda p: p["terms"][0].update(tokens=[]), "tokens"),
        (lambda p: p["terms"][0].update(wieght=1), "wieght"),
        (lambda p: p["terms"][0]["tokens"][0].update(kind="result"), "bounds"),
        (lambda p: p["terms"][0]["tokens"][0].update(at_least=2, below=1), "less than"),
        (lambda p: p["memories"]["memory"].update(rates=[-1]), "positive rate"),
        (lambda p: p["memories"]["memory"].update(rates=[1, 2]), "each coefficient"),
    ],
)
def test_spoiled_parameters_are_refused_with_the_cause(spoil, cause):
    parameters = msgspec.to_builtins(model_of([triggers(FAST_HEART)], half_life(1)).parameters)
    spoil(parameters)
    with pytest.raises(ValueError, match=cause):
        load(Card("code_blue"), json.dumps(parameters).encode())


def test_the_example_has_superalarms_a_small_state_and_says_its_outcome_is_a_stand_in():
    (model,) = load_models(EXAMPLES / "code_blue.json")
    assert any(term.kind == "pattern" for term in model.describe())
    assert sum(part.nbytes for part in model.start()) < 15_000
    assert model.card.stand_in


def test_serving_imports_nothing_that_only_training_needs():
    code = "import sys, streams.code_blue.model; print({'polars', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
