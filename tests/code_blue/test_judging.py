import pytest

from streams.code_blue.judging import judge
from streams.cohorts.folder import read_cohort
from streams.engine.policy import Policy
from tests.evaluation.tables import HOUR, cohort, scores, table, values


def in_hours(*rows):
    return [(patient, hours * HOUR, *rest) for patient, hours, *rest in rows]


def judge_of(*alarms, **tables):
    """Cases a and b arrest at 30 h. Control c has shifts from 0, 12 and 24 h, and d has one."""
    lengths = {"a": 40, "b": 30, "c": 30, "d": 12}
    stays = [(patient, 0, hours * HOUR) for patient, hours in lengths.items()]
    alarms = [(*alarm[:2], "HR_HIGH", len(alarm) > 2) for alarm in alarms or [("c", 0)]]
    ward = cohort(
        stays=table("patient_id admitted discharged", *stays),
        outcomes=table("patient_id time outcome", *((p, 30 * HOUR, "code_blue") for p in "ab")),
        alarms=table("patient_id time alarm technical", *in_hours(*alarms)),
        **tables,
    )
    return judge(ward, Policy())


def paper_measures(judged, *warnings):
    rows = table("patient_id time", *in_hours(*warnings))
    return values(judged.at_threshold(rows), judged)


SCORES = scores(
    *in_hours(("a", 16.9, 1.0), ("a", 17, 0.8), ("a", 29.1, 1.0), ("b", 29, 0.4)),
    *in_hours(("c", 3, 0.1), ("c", 11.9, 0.6), ("c", 30, 0.4), ("c", 31, 1.0), ("d", 12, 0.2)),
)


def test_auroc_sets_each_lead_up_against_each_control_shift():
    # Cases 0.8 and 0.4, against shifts of 0.6, no score, 0.4 and 0.2.
    assert judge_of().ranking(SCORES).auroc() == pytest.approx((4 + 2.5) / 8)


@pytest.mark.parametrize(("caught", "alerted"), [(0.5, 0), (0.6, 2 / 4)])
def test_control_shifts_alerted_are_counted_at_the_threshold_that_catches_enough(caught, alerted):
    assert judge_of().alerting(SCORES).burden(caught) == pytest.approx(alerted)


def test_a_shift_that_was_suspended_throughout_is_not_a_quiet_one():
    exclusions = table("patient_id from to", ("c", 12 * HOUR, 24 * HOUR))
    assert judge_of(exclusions=exclusions).alerting(SCORES).burden(1.0) == pytest.approx(2 / 3)


def test_the_baseline_counts_physiological_alarms_of_the_last_12_hours():
    judged = judge_of(("c", 1), ("c", 2), ("c", 2), ("c", 5, "technical"), ("c", 13), ("d", 3))
    assert judged.baseline().filter(patient_id="c")["risk"].to_list() == [1, 3, 3, 3]
    between_alarms = scores(*in_hours(("c", 0.5, 0), ("c", 14, 0), ("c", 26, 0)))
    assert judged.baseline_at(between_alarms)["risk"].to_list() == [0, 1, 0]


def test_hours_since_admission_has_skill_only_from_the_length_of_stays():
    judged = judge_of()
    # Both cases reach 29, against shifts that reach 11, 23, 30 and 12.
    assert judged.ranking(judged.comparators()["hours_since_admission"]).auroc() == 3 / 4


def test_sensitivity_looks_at_the_12_hours_that_end_at_each_lead_time():
    measured = paper_measures(judge_of(), ("a", 29.25), ("b", 17.75), ("b", 5))
    sensitivities = [measured[f"sensitivity_at_{hours}h"] for hours in (0.5, 1, 2, 6, 12)]
    assert sensitivities == [1, 0.5, 0.5, 0.5, 0.5]


def test_afrr_averages_warnings_over_alarms_in_the_hours_of_controls():
    judged = judge_of(*[("c", 1.1)] * 4, ("c", 5), ("d", 2), ("d", 2.5), ("a", 3))
    measured = paper_measures(judged, ("c", 1.1), ("c", 1.1), ("d", 2), ("d", 2.5), ("a", 3))
    assert measured["afrr"] == pytest.approx(1 - (1 / 4 + 0 / 1 + 2 / 2) / 3)


def test_wtdr_adds_each_controls_chance_of_a_warning_in_a_random_shift():
    measured = paper_measures(
        judge_of(), ("a", 30), ("b", 17), ("c", 2), ("c", 3), ("c", 27), ("d", 1)
    )
    # One case is found. Of c's 18 hours of window starts, 0 to 3 and 15 to 18 hold a warning.
    assert measured["wtdr"] == pytest.approx((1 + 6 / 18 + 1) / 1)


@pytest.mark.parametrize(
    ("folder", "cases", "expected"),
    [("eicu-demo", 61, (0.813, 0.151, 0.344)), ("cinc2019-a", 967, (0.640, 0.424, 0.629))],
)
def test_the_baseline_on_real_cohorts_is_as_first_measured(real_data, folder, cases, expected):
    judged = judge(read_cohort(real_data / folder), Policy())
    curve = judged.ranking(judged.baseline())
    assert (len(judged.events), judged.stand_in) == (cases, True)
    measured = (curve.auroc(), curve.burden(0.6), curve.burden(0.8))
    assert measured == pytest.approx(expected, abs=0.0005)
