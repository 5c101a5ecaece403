import random
from collections import defaultdict

import pytest

from streams.errors import InputError
from streams.kafka.worker import changelog as module
from streams.kafka.worker.changelog import Changelog
from tests.kafka.worker.memory import Log, MemoryPublisher, take_over


@pytest.fixture
def logs(monkeypatch):
    monkeypatch.setattr(module, "PART_BYTES", 4)
    return defaultdict(Log)


def save(changelog, publisher, **values):
    for name, value in values.items():
        changelog.write(name, value)
    publisher.flush()
    counted = changelog.confirm()
    publisher.flush()
    return counted


def test_a_deposed_workers_write_is_never_recovered_even_after_compaction(logs):
    old = take_over(logs)[:2]
    assert save(*old, p=b"good")
    take_over(logs)
    assert not save(*old, p=b"late", q=b"late")
    logs["state"].compact()
    assert take_over(logs)[2] == {"p": b"good"}


def test_a_value_whose_last_part_never_landed_does_not_count(logs):
    changelog, publisher, _ = take_over(logs)
    save(changelog, publisher, p=b"three parts")
    changelog.write("p", b"three more!")
    publisher.land(2)
    assert take_over(logs)[2] == {"p": b"three parts"}


def test_of_two_claims_before_a_recovery_only_the_later_holds(logs):
    publisher = MemoryPublisher(logs)
    slow = Changelog("state", 0, publisher)
    slow.claim()
    publisher.flush()
    quick = take_over(logs)[0]
    slow.restore(logs["state"].records, logs["state"].end)
    slow.open()
    assert (slow.deposed, quick.deposed) == (True, False)


def test_a_foreign_record_stops_recovery(logs):
    logs["state"].append(b"p1", b"{}")
    with pytest.raises(InputError, match="not in this release's format"):
        take_over(logs)


@pytest.mark.parametrize("seed", range(200))
def test_recovery_gives_the_last_whole_write_that_landed_under_the_newest_claim(logs, seed):
    """Deposed workers stay alive, writes land late and in part, and the broker compacts."""
    rng, truth = random.Random(seed), {}
    workers, unlanded = [take_over(logs)[:2]], {}

    def land(worker, count):
        changelog, publisher = worker
        publisher.land(count)
        if not publisher.queued and changelog in unlanded:
            name, value = unlanded.pop(changelog)
            if worker is workers[-1]:
                truth[name] = value
            if changelog.confirm():
                assert truth[name] == value

    for step in range(60):
        worker, chance = rng.choice(workers[-3:]), rng.random()
        if chance < 0.15:
            *newest, recovered = take_over(logs)
            assert recovered == truth
            workers.append(newest)
        elif chance < 0.3:
            logs["state"].compact(rng.randint(0, logs["state"].end))
        elif worker[0] in unlanded:
            land(worker, rng.randint(1, 6))
        elif not worker[0].deposed:
            unlanded[worker[0]] = rng.choice("pq"), str(step).encode() * rng.randint(1, 5)
            worker[0].write(*unlanded[worker[0]])

    *last, recovered = take_over(logs)
    assert recovered == truth
    save(*last)
    logs["state"].compact()
    parts = sum(-(-len(value) // module.PART_BYTES) for value in truth.values())
    assert len(logs["state"].records) == parts + 1  # and one claim
