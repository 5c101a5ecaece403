from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from streams.code_blue.tape import record
from streams.cohorts.simulation import simulate
from streams.engine.policy import Policy
from streams.learning.scores import score_cohort
from streams.models import EXAMPLES, load_models
from tests.engine.fakes import START


def test_playing_the_tape_gives_the_risks_that_the_engine_serves_even_after_corrections():
    cohort = simulate(4, 30, end=START)
    corrections = cohort.labs.gather_every(9).with_columns(
        pl.col("time") + pl.duration(minutes=5), pl.col("value") * 2, status=pl.lit("corrected")
    )
    cohort = replace(cohort, labs=pl.concat([cohort.labs, corrections]))
    (model,) = load_models(EXAMPLES / "code_blue.json")
    served = score_cohort(cohort, model, Policy()).sort("patient_id", maintain_order=True)

    tape = record(cohort, Policy())
    sums = tape.weighted_sums(model.parameters, np.arange(len(tape.scores)))
    played = tape.scores.with_columns(risk=expit(model.parameters.intercept + sums))
    played = played.sort("patient_id", maintain_order=True)
    assert played["run"].n_unique() > played["patient_id"].n_unique()
    assert played["time"].equals(served["time"])
    assert played["risk"].to_numpy() == pytest.approx(served["risk"].to_numpy(), abs=1e-6)

    some = np.arange(5, len(sums), 37)
    assert tape.weighted_sums(model.parameters, some) == pytest.approx(sums[some])
