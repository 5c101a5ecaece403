import random

import numpy as np
import pytest
from msgspec.structs import replace

from streams.engine.model import TrainingData
from streams.monitoring.drift import Drift
from streams.monitoring.ward import MOST_UNITS
from tests.engine.fakes import CountModel, LevelModel, alarm, at, lab, reading, stay, trace
from tests.monitoring.rig import Rig


def trained(model, **data):
    model.card = replace(model.card, data=TrainingData(**data))
    return model


def admit(unit, count):
    return [stay(0, "admit", f"{unit}-{number}", unit=unit) for number in range(count)]


def test_what_rules_need_is_there_before_any_event():
    rig = Rig(units=["MICU"])
    assert rig.total("events_total", kind="lab", fate="applied") == 0
    assert rig.total("alerts_total", predictor="code_blue", unit="MICU", state="raised") == 0
    assert rig.total("dead_letters_total", stage="scoring", cause="too_late") == 0
    assert rig.total("patients", predictor="hypotension", status="no_signal") == 0


def test_each_event_is_counted_once_under_its_fate():
    rig = Rig()
    events = [
        stay(0, "admit", "child", age=4),
        reading(1, 80, "child"),
        *trace(500, [80, 80, 300]),
        reading(500, 80),
        reading(0, 80),
        alarm(503),
        alarm(503),
        lab(504),
        stay(505, "discharge"),
        lab(504, "sodium"),
    ]
    rig.apply(events)
    expected = {
        ("map", "applied"): 2,
        ("map", "not_scored"): 1,
        ("map", "artefact"): 1,
        ("map", "repeat"): 1,
        ("map", "refused"): 1,
        ("alarm", "applied"): 1,
        ("alarm", "repeat"): 1,
        ("lab", "applied"): 1,
        ("lab", "discharged"): 1,
        ("stay", "applied"): 2,
    }
    assert {k: rig.total("events_total", kind=k[0], fate=k[1]) for k in expected} == expected
    assert rig.total("events_total") == len(events)


def test_patients_are_counted_by_status_until_they_leave():
    rig = Rig([LevelModel()])
    rig.apply([reading(0, 90, "quiet"), stay(0, "admit", "new"), stay(0, "admit", "kid", age=3)])
    rig.apply([reading(20, 90, "well"), reading(20, 62, "ill")])
    rig.monitor.batch((), rig.engine.tick(at(21).timestamp()))
    rig.idle(10)
    statuses = ("clear", "raised", "no_signal")
    assert [rig.total("patients", status=status) for status in statuses] == [1, 1, 2]
    assert rig.total("patients_not_scored") == 1
    assert rig.total("alerts_total", state="no_signal") == 1

    rig.apply([stay(22, "discharge", "ill")])
    assert rig.total("patients", status="raised") == 0


def test_a_shadow_model_is_counted_apart_and_a_swap_drops_the_old_id():
    live, shadow = LevelModel(), LevelModel(threshold=0.1)
    rig = Rig([live], [shadow])
    rig.apply(trace(0, [80, 80]))
    assert rig.total("alerts_total", role="live") == 0
    assert rig.total("alerts_total", role="shadow", state="raised") == 1
    assert rig.total("scores_total", role="live") == 2

    rig.monitor.use_models([shadow])
    assert rig.total("model_info", role="live", model=shadow.id) == rig.total("model_info") == 1


def test_a_predictor_that_runs_only_in_shadow_still_has_its_patients_counted():
    rig = Rig([], [LevelModel()])
    rig.apply([reading(0, 62)])
    assert rig.total("patients", predictor="hypotension", status="raised") == 1


def test_text_in_one_patients_unit_never_becomes_a_label():
    rig = Rig()
    admissions = [*admit("MICU", 3), stay(0, "admit", "p1", unit="Mrs Doe, bed 4")]
    rig.apply([*admissions, reading(1, 62, "MICU-0"), reading(1, 62, "p1")])
    assert rig.total("alerts_total", unit="MICU") == rig.total("alerts_total", unit="other") == 1
    assert "Doe" not in rig.text()


def test_unit_labels_are_bounded_and_no_patient_goes_uncounted():
    rig = Rig([LevelModel()])
    rig.apply([event for number in range(200) for event in admit(f"U{number}", 3)])
    assert len(rig.values("patients", status="clear")) == MOST_UNITS + 1
    assert rig.total("patients") == 600


def test_unknown_tokens_leave_out_technical_alarms():
    rig = Rig([trained(CountModel(), alarms=("HR_HIGH",), tests=("lactate",))])
    rig.apply([alarm(0), lab(1), lab(2, "HR_HIGH"), alarm(3, "LEAD_OFF", technical=True)])
    assert [rig.total("tokens_total", known=known) for known in ("yes", "no")] == [2, 1]


@pytest.mark.parametrize("seed", range(5))
def test_drift_counts_equal_a_plain_count_even_with_ties(seed):
    random_ = np.random.default_rng(seed)
    values = random_.poisson(1.5, 500)
    deciles = np.quantile(values, np.arange(1, 10) / 10).tolist()
    rig = Rig()
    drift = Drift(rig.monitor.metrics, "hypotension", "risk", deciles)
    drift.add(values)
    drift.flush()
    assert rig.total("drift_samples_total") == len(values)
    for k, decile in enumerate(deciles, 1):
        for side, beyond in (("below", values < decile), ("above", values > decile)):
            where = {"side": side, "decile": str(k)}
            assert rig.total("drift_beyond_total", **where) == beyond.sum()
            assert beyond.mean() <= rig.total("drift_expected_share", **where)


def test_sampling_is_fair_to_beds_that_report_in_turn():
    random.seed(0)
    rig = Rig([trained(LevelModel(), map_deciles=(80.0,) * 9)])
    for second in range(600):
        rig.apply([reading(second / 60, 70 if bed < 4 else 90, f"p{bed}") for bed in range(16)])
    low = rig.total("drift_beyond_total", series="map", side="below", decile="5")
    assert low / rig.total("drift_samples_total", series="map") == pytest.approx(0.25, abs=0.05)


def test_a_caught_up_worker_has_no_lag_however_old_its_last_record():
    rig = Rig()
    rig.monitor.lag("scoring", 0, 3600)
    rig.monitor.lag("intake", 5, 40)
    assert [rig.total("lag_seconds", stage=stage) for stage in ("scoring", "intake")] == [0, 40]
