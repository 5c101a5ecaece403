"""The engine's promises, on random wards."""

import random
from itertools import pairwise

import msgspec
import pytest

from streams.engine.codec import encode_state, state_decoder
from streams.engine.engine import Engine
from streams.engine.outputs import Outputs
from streams.engine.patient import Patient
from streams.errors import InputError
from streams.events import event_order
from tests.engine.fakes import CountModel, LevelModel, alarm, at, lab, reading, stay, story, trace

decode_patient = state_decoder(Patient).decode


def new_engine():
    return Engine([LevelModel(), CountModel()])


def random_ward(rng):
    events = []
    for patient in "abc":
        minute, level = 0, 70
        for _ in range(500):
            minute += rng.choices([0, 0.25, 1, 12, 300, 5000], [20, 40, 100, 4, 1, 0.2])[0]
            level = rng.choice([45, 58, 64, 85, 85]) if rng.random() < 0.05 else level
            source = "cuff" if rng.random() < 0.1 else "arterial"
            action = rng.choice(["admit", "discharge", "suspend", "resume", "resume", "transfer"])
            status = rng.choice([None, None, "P", "C", "W"])
            choices = [
                reading(minute, rng.choice([level] * 9 + [0]), patient, source=source),
                alarm(minute, rng.choice("AB"), None, patient, technical=rng.random() < 0.3),
                lab(minute, rng.choice("xy"), rng.choice([1.0, 2.0]), patient, status=status),
                stay(minute, action, patient),
            ]
            events += rng.choices(choices, [80, 12, 4, 2])
    return sorted(events, key=event_order)


def by_patient(outputs):
    ordered = sorted(outputs, key=lambda output: (output.patient_id, output.predictor))
    return [msgspec.json.encode(output) for output in ordered]


@pytest.mark.parametrize("seed", range(25))
def test_batches_ticks_and_restarts_change_nothing(seed):
    rng = random.Random(seed)
    events = random_ward(rng)
    end = events[-1].time.timestamp()
    engine = new_engine()
    whole = [engine.apply(events), engine.tick(end)]

    engine, stored, pieces = new_engine(), {}, []
    for start, stop in pairwise([0, *sorted(rng.sample(range(1, len(events)), 150)), len(events)]):
        step = [engine.apply(events[start:stop])]
        if stop == len(events) or rng.random() < 0.5:
            step.append(engine.tick(events[min(stop, len(events) - 1)].time.timestamp()))
        pieces += step
        for patient_id in set().union(*(out.changed for out in step)):
            stored.pop(patient_id, None)
            if patient_id in engine.patients:
                stored[patient_id] = encode_state(engine.patients[patient_id])
        if rng.random() < 0.5:
            engine = new_engine()
            for content in stored.values():
                engine.adopt(decode_patient(content))

    for kind in ("scores", "alerts"):
        expected, found = (
            [o for out in run for o in getattr(out, kind)] for run in (whole, pieces)
        )
        assert expected
        assert by_patient(found) == by_patient(expected)


@pytest.mark.parametrize("seed", range(25))
def test_no_id_has_two_contents_even_with_late_events_and_early_ticks(seed):
    rng = random.Random(seed)
    events = sorted(random_ward(rng), key=lambda e: e.time.timestamp() + rng.uniform(0, 900))
    engine, contents = new_engine(), {}
    for event in events:
        alerts = engine.apply([event]).alerts
        if rng.random() < 0.02:
            alerts += engine.tick(event.time.timestamp() + rng.choice([700, 15_000])).alerts
        for alert in alerts:
            assert contents.setdefault(alert.id, alert) == alert


def test_a_patient_on_day_60_costs_what_one_on_day_2_does():
    engine, sizes = new_engine(), []
    for day in range(60):
        minutes = range(day * 1440, (day + 1) * 1440, 5)
        engine.apply([e for m in minutes for e in (lab(m - m % 60), alarm(m), reading(m, 80))])
        sizes.append(len(encode_state(engine.patients["p1"])))
    assert max(sizes) <= sizes[1] * 1.02


def test_a_new_model_starts_warm_and_keeps_the_standing_alert():
    engine = Engine([CountModel(0.5)])
    engine.apply([alarm(0, name) for name in "ABCD"])
    successor = CountModel(0.4)
    engine.use_models([successor])
    out = engine.apply([alarm(0, "E")])
    assert [(score.model, score.risk) for score in out.scores] == [(successor.id, 0.625)]
    assert out.alerts == []
    assert [alert.state for alert in engine.standing_alerts()] == ["raised"]


def test_a_shadow_model_has_a_life_cycle_of_its_own():
    shadow = LevelModel(0.3)
    out = Engine([LevelModel()], shadows=[shadow]).apply(trace(0, [70, 64]))
    assert [(a.time, a.model == shadow.id) for a in out.alerts] == [(at(0), True), (at(1), False)]


def test_only_a_live_alert_is_cleared_when_its_model_is_removed():
    engine = Engine([LevelModel(), CountModel()], shadows=[LevelModel(0.3)])
    engine.apply([reading(0, 62), reading(0, 90, "well")])
    engine.use_models([CountModel()])
    assert story(engine.tick(at(1).timestamp()).alerts) == [(0, "cleared", "model_removed")]
    assert engine.standing_alerts() == []


def test_a_patient_whom_the_model_fails_on_has_no_signal_until_it_works_again():
    class Fragile(LevelModel):
        def risk(self, state, history, now):
            return 0 / (history.pressure.latest - 80)

    engine, out = Engine([Fragile()]), Outputs()
    for minute in range(2):
        with pytest.raises(ZeroDivisionError):
            engine.apply([reading(minute, 80)], out)
    engine.apply([reading(2, 85)], out)
    assert story(out.alerts) == [
        (0, "no_signal", "model_failed"),
        (2, "restored", "signal_restored"),
    ]


def test_two_live_models_for_one_predictor_are_refused():
    with pytest.raises(InputError, match="one live model"):
        Engine([LevelModel(0.4), LevelModel(0.5)])
