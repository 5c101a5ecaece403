import random

import pytest

from streams.cohorts.folder import read_cohort
from streams.cohorts.from_events import cohort_from_events, write_events
from streams.engine.engine import Engine
from streams.engine.policy import Policy
from streams.errors import InputError
from streams.events import event_order
from tests.engine.fakes import CountModel, LevelModel, alarm, at, reading, stay


def published(batches):
    engine = Engine([LevelModel(), CountModel()], Policy(units=("ICU",)))
    out = engine.apply(event for batch in batches for event in batch)
    return out.alerts, out.scores


@pytest.mark.parametrize("seed", range(12))
def test_an_extract_replays_to_what_the_live_events_published(tmp_path, seed):
    rng = random.Random(seed)
    events = [reading(m, rng.choice([0, 50, 70, 85])) for m in range(200)]
    events += [alarm(m + 0.5) for m in rng.sample(range(200), 40)]
    between_stays = False
    for minute in sorted(rng.sample(range(200), 12)):
        suspensions = [] if between_stays else ["suspend", "resume"]
        action = rng.choice(["admit", "transfer", "discharge", *suspensions])
        between_stays = action == "discharge" or (between_stays and action != "admit")
        place = {"unit": rng.choice(["ICU", "ICU", "Ward"]), "bed": str(minute)}
        events.append(stay(minute, action, **place if action in ("admit", "transfer") else {}))
    events.sort(key=event_order)
    write_events([events], tmp_path)
    assert published(read_cohort(tmp_path).events()) == published([events])


def test_a_minute_is_the_mean_of_its_good_readings_timed_at_the_last(tmp_path):
    values = {0: 70, 0.25: 290, 0.5: 80, 0.75: 0, 1: 0, 1.5: 0}
    write_events([[reading(minute, value) for minute, value in values.items()]], tmp_path)
    assert read_cohort(tmp_path).map.select("time", "map").rows() == [(at(0.5), 75), (at(1), 0)]


def test_merged_ids_are_one_person_and_the_workers_copies_are_dropped():
    events = [alarm(0), stay(1, "merge", into="p2"), alarm(0, patient="p2", merged=True)]
    cohort = cohort_from_events([events], "topics")
    assert cohort.people().rows() == [("p1", "p2"), ("p2", "p2")]
    assert cohort.alarms["patient_id"].to_list() == ["p1"]


def test_a_failed_extract_leaves_nothing_behind(tmp_path):
    def batches():
        yield [alarm(0)]
        raise InputError("the source failed")

    with pytest.raises(InputError):
        write_events(batches(), tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_stays_sex_travels_with_its_admission():
    stays = cohort_from_events([[stay(0, "admit", sex="F"), alarm(1)]], "topics")
    assert cohort_from_events(stays.events(), "again").stays["sex"].to_list() == ["F"]
