import random

import pytest

from streams.engine.engine import Engine
from streams.errors import InputError
from streams.events import Stay
from streams.feeds.intake import Intake, Occupant
from streams.feeds.message import Place
from streams.feeds.site import Site
from tests.feeds.messages import (
    CUFF_MEAN,
    adt,
    alarm,
    at,
    causes,
    events_of,
    message,
    obx,
    only,
    oru,
    pressure,
    read,
    stamp,
    visit,
)

ONE, TWO, THREE = "ICU^^1", "ICU^^2", "ICU^^3"
DAY = 1440


def after(*messages, **site):
    intake = Intake(Site(**site))
    events_of(*messages, intake=intake)
    return intake


def occupant(intake, bed, minutes):
    result = intake.read(pressure(minutes, patient="", bed=bed).encode())
    assert causes(result) == ([] if result.events else ["unknown_bed"])
    return result.events[-1].patient_id if result.events else None


def merge(minutes, old, into, trigger="A40"):
    return adt(trigger, minutes, into, "", "", f"MRG|{old}^^^^MR")


def test_an_admission_gives_place_visit_and_age():
    admit = only(adt("A01", 0, "A", "ICU^7^B", "V1", born="20080303"))
    assert admit == Stay("A", at(0), "admit", "ICU", "7-B", "V1", 17)
    assert only(adt("A01", 0, "A", born="18991230")).age is None


def test_a_movement_is_timed_at_when_it_happened_not_when_it_was_entered():
    assert only(adt("A01", 0, "A", more={44: stamp(-20)})).time == at(-20)
    assert only(adt("A03", 0, "A", more={44: stamp(-20), 45: stamp(-5)})).time == at(-5)


def test_a_reading_goes_to_whoever_was_in_the_bed_at_its_own_time():
    intake = after(
        adt("A01", 0, "A", ONE),
        adt("A02", 10, "A", TWO),
        adt("A01", 20, "B", ONE),
        adt("A03", 30, "B", ONE),
    )
    assert [occupant(intake, ONE, m) for m in (-1, 5, 15, 25, 35)] == [None, "A", None, "B", None]


def test_a_bed_is_the_same_however_it_is_typed():
    intake = after(adt("A01", 0, "A", "R\xe9a^^2"))
    assert occupant(intake, "RE\u0301A^^02", 1) == occupant(intake, "r\xe9a^^2.0", 1) == "A"


def test_an_old_cuff_reading_is_not_given_to_the_beds_next_patient():
    intake = after(adt("A01", 0, "A", ONE), adt("A03", 9, "A"), adt("A01", 10, "B", ONE))
    stale = oru(obx(CUFF_MEAN, 50, time=stamp(5)), patient="", bed=ONE, sent=stamp(12))
    assert [event.patient_id for event in events_of(stale, intake=intake)] == ["A"]


def test_a_bed_swap_moves_both():
    swap = message("ADT^A17", *visit("A", TWO), *visit("B", ONE), sent=stamp(10))
    intake = after(adt("A01", 0, "A", ONE), adt("A01", 0, "B", TWO), swap)
    assert [occupant(intake, bed, m) for m in (9, 10) for bed in (ONE, TWO)] == list("ABBA")


def test_a_cancelled_admission_ends_the_stay_and_gives_the_bed_back():
    intake = after(adt("A01", 0, "A", ONE), adt("A01", 5, "B", ONE))
    assert [e.action for e in events_of(adt("A11", 9, "B", ONE), intake=intake)] == ["discharge"]
    assert occupant(intake, ONE, 7) == occupant(intake, ONE, 10) == "A"


@pytest.mark.parametrize("named", [TWO, THREE, ""])
def test_a_cancelled_transfer_goes_back_one_bed_however_often_it_is_sent(named):
    intake = after(adt("A01", 0, "A", ONE), adt("A02", 1, "A", TWO), adt("A02", 5, "A", THREE))
    events = events_of(*[adt("A12", 9, "A", named)] * 2, intake=intake)
    assert [(e.action, e.bed) for e in events] == [("transfer", "2")]
    assert (occupant(intake, TWO, 7), occupant(intake, THREE, 7)) == ("A", None)


@pytest.mark.parametrize("named", [ONE, ""])
def test_a_cancelled_discharge_takes_up_the_same_visit(named):
    intake = after(adt("A01", 0, "A", ONE, "V1"), adt("A03", 5, "A", ONE, "V1"))
    events = events_of(adt("A13", 9, "A", named), intake=intake)
    assert events == [Stay("A", at(9), "admit", "ICU", "1", "V1")]
    assert occupant(intake, ONE, 7) == occupant(intake, ONE, 10) == "A"


@pytest.mark.parametrize("trigger", ["A03", "A04", "A08", "A11", "A21"])
def test_paperwork_on_another_visit_leaves_the_stay_alone(trigger):
    intake = after(adt("A01", 0, "A", ONE, "V1"))
    assert intake.read(adt(trigger, 5, "A", TWO, "V0").encode()).irrelevant == "other_visit"
    assert occupant(intake, ONE, 6) == "A"


def test_an_update_speaks_only_when_bed_or_age_is_news():
    updates = adt("A08", 1, "A", ONE), adt("A08", 2, "A", ONE, born="2020"), adt("A08", 3, "A", TWO)
    events = events_of(*updates, intake=after(adt("A01", 0, "A", ONE)))
    assert [(e.time, e.bed, e.age) for e in events] == [(at(2), "1", 6), (at(3), "2", None)]


def test_an_update_never_takes_a_bed_from_its_occupant_or_undoes_a_discharge():
    intake = after(adt("A01", 0, "A", ONE), adt("A01", 0, "B", TWO), adt("A03", 1, "B"))
    billing = adt("A08", 5, "D", THREE, more={45: stamp(-DAY)})
    assert events_of(adt("A08", 5, "C", ONE), adt("A08", 5, "B", TWO), billing, intake=intake) == []


def test_a_readmission_at_the_very_time_of_the_discharge_keeps_the_new_bed():
    stays = (
        adt("A01", 0, "A", ONE, "V1"),
        adt("A01", 9, "A", TWO, "V2"),
        adt("A03", 9, "A", "", "V1"),
    )
    assert occupant(after(*stays), TWO, 10) == "A"


@pytest.mark.parametrize("trigger", ["A34", "A40"])
def test_a_merge_hands_on_the_bed_and_all_that_still_comes_under_the_old_id(trigger):
    intake = after(adt("A01", 0, "OLD", ONE, "V1"), alarm(1, "start", patient="OLD"))
    assert events_of(*[merge(5, "OLD", "NEW", trigger)] * 2, intake=intake) == [
        Stay("NEW", at(5), "admit", "ICU", "1", "V1"),
        Stay("OLD", at(5), "merge", into="NEW"),
    ]
    later = alarm(6, "continue", patient="NEW"), pressure(6, patient="OLD")
    assert [event.patient_id for event in events_of(*later, intake=intake)] == ["NEW"]
    assert occupant(intake, ONE, 3) == occupant(intake, ONE, 7) == "NEW"


def test_a_merge_can_be_reversed():
    intake = after(adt("A01", 0, "A", ONE), merge(1, "A", "B"), merge(2, "B", "A"))
    assert occupant(intake, ONE, 3) == "A"
    assert events_of(pressure(3, patient="B"), intake=intake)[0].patient_id == "A"


def test_a_bed_that_could_be_either_of_two_patients_is_refused():
    hospitals = after(adt("A01", 0, "A", f"{ONE}^EAST"), adt("A01", 1, "B", f"{ONE}^WEST"))
    assert (occupant(hospitals, ONE, 2), occupant(hospitals, f"{ONE}^EAST", 2)) == (None, "A")
    room = after(adt("A01", 0, "A", "ICU^7"), adt("A01", 1, "B", "ICU^7"))
    assert occupant(room, "ICU^7", 2) is None


def test_a_site_can_say_what_its_monitors_call_a_bed():
    admit = adt("A01", 0, "A", "ICU^7^B")
    assert occupant(after(admit), "^^4", 1) is None
    assert occupant(after(admit, bed_aliases={"^^4": "ICU^7^B"}), "^^4", 1) == "A"


def test_a_movement_from_a_clock_that_is_ahead_takes_effect_on_arrival():
    assert read(adt("A01", 60, "A", ONE), received=at(0)).events[0].time == at(0)


def test_the_census_seats_patients_once_and_tells_the_engine_of_them():
    census = [Occupant("A", Place("ICU", "", "1"), age=9)]
    intake = Intake(Site())
    intake.seat(census)
    events = events_of(*(pressure(m, patient="", bed=ONE) for m in (0, 1)), intake=intake)
    assert events[0] == Stay("A", at(0), "transfer", "ICU", "1", age=9)
    assert [event.kind for event in events] == ["stay", "map", "map"]

    stored = {}
    for minutes in range(2, 4 * DAY, 10):
        intake.read(adt("A03", 2, "A").encode() if minutes == 2 else b"", at(minutes).timestamp())
        stored |= intake.changes()
    restarted = Intake(Site(), stored={key: entry for key, entry in stored.items() if entry})
    restarted.seat(census)
    assert stored["patient:A"] is occupant(restarted, ONE, 4 * DAY) is None


def test_a_patient_whose_discharge_was_missed_never_gets_the_bed_back():
    intake = after(adt("A01", 0, "A", ONE), adt("A01", 10, "B", ONE), adt("A03", 20, "B"))
    for minutes in range(30, 5 * DAY, 30):
        intake.read(b"", at(minutes).timestamp())
        assert occupant(intake, ONE, minutes) is None


@pytest.mark.parametrize("days", [-365, 365])
def test_a_run_of_records_stamped_a_year_out_erases_nobody(days):
    intake = after(adt("A01", 0, "A", ONE))
    for minutes in (*range(0, DAY, 10), *[days * DAY] * 200, *range(DAY, 2 * DAY, 10)):
        intake.read(b"", at(minutes).timestamp())
    assert occupant(intake, ONE, 2 * DAY) == "A"


def ward_traffic(rng, steps):
    """Messages with their minute, and for a bed's reading the patient truly in that bed."""
    beds = dict.fromkeys(f"ICU^^{number}" for number in range(6))
    for step in range(steps):
        minutes, (bed, other) = step * 60, rng.sample(list(beds), 2)
        if rng.random() < 0.6:
            yield minutes, pressure(minutes, patient="", bed=bed), beds[bed]
            yield minutes, alarm(minutes, rng.choice(["start", "update"]), patient="", bed=bed), ""
        elif beds[bed] is None:
            beds[bed] = f"FAKE-{step}"
            yield minutes, adt("A01", minutes, beds[bed], bed), ""
        elif beds[other] is None:
            beds[other], beds[bed] = beds[bed], None
            yield minutes, adt("A02", minutes, beds[other], other), ""
        elif rng.random() < 0.2:
            old, beds[bed] = beds[bed], f"FAKE-{step}"
            yield minutes, merge(minutes, old, beds[bed]), ""
        else:
            yield minutes, adt("A03", minutes, beds[bed]), ""
            beds[bed] = None


def test_a_random_ward_is_followed_exactly_in_bounded_state_across_restarts():
    rng, steady, restarted = random.Random(3), Intake(Site()), Intake(Site())
    stored, sizes = {}, {}
    for minutes, text, truth in ward_traffic(rng, 4000):
        raw, received = text.encode(), at(minutes).timestamp()
        result = steady.read(raw, received)
        assert restarted.read(raw, received) == result
        if truth != "":
            assert [event.patient_id for event in result.events] == ([truth] if truth else [])
        if rng.random() < 0.01:
            stored = {k: v for k, v in (stored | restarted.changes()).items() if v is not None}
            restarted = Intake(Site(), stored=stored)
            sizes[minutes // DAY] = len(stored)
    middle, late = (max(n for day, n in sizes.items() if a <= day < a + 40) for a in (65, 125))
    assert late < 1.25 * middle


def test_state_in_format_one_opens_and_a_newer_format_is_named():
    entry = b"\x81\xa5moves\x91\x83\xa4time\x00\xa4kind\xa5admit"
    entry += b"\xa5place\x82\xa4unit\xa3ICU\xa3bed\xa11"
    assert occupant(Intake(Site(), stored={"patient:A": b"\x01" + entry}), ONE, 0) == "A"
    with pytest.raises(InputError, match="format 2"):
        Intake(Site(), stored={"patient:A": b"\x02" + entry})


@pytest.mark.parametrize(("wrong", "cancel"), [("A02", "A12"), ("A01", "A11")])
def test_a_movement_that_is_cancelled_and_entered_again_backdated_reaches_the_engine(wrong, cancel):
    before = [adt("A01", 0, "A", "WARD^^9")] if wrong == "A02" else []
    paperwork = adt(wrong, 5, "A", "WARD^^8"), adt(cancel, 20, "A"), adt(wrong, 5, "A", TWO)
    engine = Engine([])
    engine.apply(events_of(*before, *paperwork))
    assert (engine.patients["A"].unit, engine.patients["A"].bed) == ("ICU", "2")


def test_a_late_movement_that_another_has_overtaken_keeps_its_own_time():
    assert events_of(adt("A02", 9, "A", TWO), adt("A02", 5, "A", ONE))[-1].time == at(5)


def test_beds_named_in_subcomponents_are_told_apart():
    intake = after(adt("A01", 0, "FAKE-1", "^^ICU&1&0&0&0"), adt("A01", 1, "FAKE-2", TWO))
    found = [occupant(intake, f"^^ICU&{bed}&99&0&0", 5) for bed in (1, 2, 3)]
    assert found == ["FAKE-1", "FAKE-2", None]


def test_zeros_in_place_of_a_time_do_not_cost_a_movement():
    assert only(adt("A01", 0, "FAKE-1", ONE, more={44: "0" * 12})).time == at(0)
    assert only(adt("A08", 0, "FAKE-1", ONE, more={45: "0" * 8})).bed == "1"


def followed(*messages):
    """The intake after these, and the unit and bed that the engine has for patient A."""
    intake, engine = Intake(Site()), Engine([])
    engine.apply(events_of(*messages, intake=intake))
    return intake, (engine.patients["A"].unit, engine.patients["A"].bed)


@pytest.mark.parametrize(("trigger", "patient_class"), [("A02", "O"), ("A12", "I")])
def test_a_transfer_within_another_visit_leaves_the_stay_alone(trigger, patient_class):
    other = adt(trigger, 9, "A", "CLINIC^^3", "V0", more={2: patient_class})
    intake, place = followed(adt("A01", 0, "A", TWO, "V1"), adt("A02", 5, "A", ONE, "V1"), other)
    assert (occupant(intake, ONE, 10), place) == ("A", ("ICU", "1"))


def test_an_admission_dated_from_arrival_in_emergency_still_moves_the_patient():
    emergency = adt("A04", 0, "A", "ED^^1", "V1"), adt("A02", 3, "A", "ED^^2", "V1")
    intake, place = followed(*emergency, adt("A01", 50, "A", ONE, "V1", more={44: stamp(0)}))
    assert (occupant(intake, ONE, 60), place) == ("A", ("ICU", "1"))


def test_an_admission_that_arrives_after_a_later_transfer_does_not_undo_it():
    intake, place = followed(adt("A02", 9, "A", TWO, "V1"), adt("A01", 0, "A", ONE, "V1"))
    assert (occupant(intake, TWO, 10), place) == ("A", ("ICU", "2"))


@pytest.mark.parametrize("bed", [ONE, TWO])
@pytest.mark.parametrize("left", [5, 8])
def test_a_discharge_that_is_cancelled_and_entered_again_ends_the_stay(bed, left):
    intake, place = followed(
        adt("A01", 0, "A", ONE, "V1"),
        adt("A03", 5, "A", ONE, "V1"),
        adt("A13", 12, "A", bed, "V1"),
        adt("A03", 15, "A", bed, "V1", more={45: stamp(left)}),
    )
    assert (occupant(intake, bed, 20), place) == (None, (None, None))


@pytest.mark.parametrize("remembered", [True, False])
def test_a_reopened_visit_does_not_take_its_old_bed_from_the_next_patient(remembered):
    stay = [adt("A01", 0, "A", ONE, "V1"), adt("A03", 5, "A", ONE, "V1")] if remembered else []
    intake = after(*stay, adt("A01", 6, "B", ONE, "V2"), adt("A13", 12, "A", ONE, "V1"))
    assert occupant(intake, ONE, 20) == "B"


def test_cancelling_a_second_admission_takes_up_the_first():
    mistake = adt("A01", 10, "A", TWO, "V2"), adt("A11", 12, "A", TWO, "V2")
    intake, place = followed(adt("A01", 0, "A", ONE, "V1"), *mistake)
    assert (occupant(intake, ONE, 20), place) == ("A", ("ICU", "1"))


@pytest.mark.parametrize(("own", "bed"), [(-100, "1"), (3, "2")])
def test_of_two_merged_ids_in_beds_the_later_bed_stands(own, bed):
    stays = adt("A01", own, "A", TWO, "V0"), adt("A01", 0, "OLD", ONE, "V1")
    intake, place = followed(*stays, merge(5, "OLD", "A"))
    assert (occupant(intake, f"ICU^^{bed}", 6), place) == ("A", ("ICU", bed))


def test_an_admission_that_is_sent_again_does_not_undo_a_merge():
    admit = adt("A01", 0, "OLD", ONE, "V1")
    intake = after(admit, merge(5, "OLD", "A"), admit.replace("|1|P", "|2|P"))
    assert occupant(intake, ONE, 6) == "A"


def test_a_unit_and_bed_alone_in_subcomponents_are_told_apart():
    intake = after(adt("A01", 0, "A", "^^ICU&1"), adt("A01", 1, "B", "^^ICU&2"))
    assert occupant(intake, "^^ICU&1", 5) == "A"


def test_a_cancelled_discharge_takes_back_a_bed_that_is_free_again():
    own = adt("A01", 0, "A", ONE), adt("A03", 5, "A")
    intake = after(*own, adt("A01", 6, "B", ONE), adt("A03", 9, "B"), adt("A13", 12, "A", ONE))
    assert [occupant(intake, ONE, minutes) for minutes in (7, 20)] == ["B", "A"]
