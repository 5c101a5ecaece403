"""A seeded ward on which the simple models raise every kind of alert, often."""

import random

from streams.events import event_order
from tests.engine.fakes import alarm, lab, reading, stay


def restless_ward(beds=12, minutes=240, seed=0, start=0):
    """Every stay ends in a discharge, so a later event confirms each `no_signal`."""
    rng, events = random.Random(seed), []
    for bed in range(beds):
        minute = start + rng.randrange(10)
        while minute < start + minutes - 20:
            end = min(start + minutes, minute + rng.randrange(60, 240))
            events += _stay(rng, f"patient-{bed}-{minute}", f"bed-{bed}", minute, end)
            minute = end + rng.randrange(1, 10)
    return sorted(events, key=event_order)


def _stay(rng, patient, bed, start, end):
    yield stay(start, "admit", patient, unit="MICU", bed=bed)
    level, minute = rng.uniform(60, 85), start
    while minute < end:
        level = min(95, max(45, level + rng.gauss(0, 4)))
        yield reading(minute, round(level, 1), patient)
        if rng.random() < 0.04:
            yield alarm(
                minute, rng.choice(["HR_HIGH", "SPO2_LOW"]), float(rng.randrange(150)), patient
            )
        if rng.random() < 0.01:
            yield lab(minute, "lactate", float(rng.randrange(2, 9)), patient, unit="mmol/L")
        minute += 15 if rng.random() < 0.005 else 1
    yield stay(end, "discharge", patient)
