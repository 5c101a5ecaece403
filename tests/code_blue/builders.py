"""Short ways to write a model by hand, and a small cohort with a planted pattern."""

from datetime import timedelta
from functools import cache

import msgspec
import numpy as np
import polars as pl

from streams.code_blue.model import load
from streams.code_blue.parameters import Parameters, Triggers
from streams.code_blue.tokens import Token
from streams.code_blue.words import pattern_text
from streams.cohort import Cohort
from streams.engine.model import Card
from tests.engine.fakes import START

FAST_HEART, LOW_PRESSURE = Token("alarm", "HR_HIGH"), Token("alarm", "BP_SYS_LOW")
HIGH_LACTATE = Token("flag", "lactate", "H")


def triggers(*tokens, weight=1.0, **fields):
    return Triggers(pattern_text(tokens), weight, tokens, "memory", **fields)


def model_of(terms, memory=None, window_hours=1, spacing_minutes=0, intercept=0):
    memories = {"memory": memory} if memory else {}
    parameters = Parameters(window_hours, spacing_minutes, intercept, tuple(terms), memories)
    return load(Card("code_blue"), msgspec.json.encode(parameters))


def state_after(model, events):
    state = model.start()
    for event in events:
        model.step(state, event, event.time.timestamp())
    return state


@cache
def small_cohort(cases=30, controls=90, last_alarm="ASYSTOLE"):
    """Day-long stays. A case's last 5 hours have both planted alarms, and a high lactate."""
    random, alarms, labs = np.random.default_rng(0), [], []
    names = ["HR_HIGH", "BP_SYS_LOW", "RESP_HIGH", "PVC"]
    ids, end = [f"p{number:03}" for number in range(cases + controls)], START + timedelta(hours=24)
    for number, patient in enumerate(ids):
        sounded = [(random.uniform(0, 24), random.choice(names)) for _ in range(20)]
        drawn = [(hour, random.lognormal(0.3, 0.4)) for hour in (2, 10, 18)]
        if number < cases:
            sounded += [(random.uniform(19, 24), name) for name in names[:2] * 6]
            sounded.append((23, last_alarm))
            drawn.append((19, random.uniform(3, 8)))
        for hour, name in sounded:
            value = random.normal(140 if number < cases and hour > 19 else 120, 5)
            alarms.append((patient, START + timedelta(hours=hour), str(name), round(value)))
        for hour, value in drawn:
            flag = "H" if value > 2 else "N"
            labs.append((patient, START + timedelta(hours=hour), "lactate", value, "mmol/L", flag))
    return Cohort.of(
        "small",
        alarms=pl.DataFrame(alarms, ["patient_id", "time", "alarm", "value"], orient="row"),
        labs=pl.DataFrame(
            labs, ["patient_id", "time", "test", "value", "unit", "flag"], orient="row"
        ),
        stays=pl.DataFrame({"patient_id": ids, "admitted": START, "discharged": end}),
        outcomes=pl.DataFrame({"patient_id": ids[:cases], "time": end, "outcome": "code_blue"}),
    )
