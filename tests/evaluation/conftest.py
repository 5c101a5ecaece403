from datetime import UTC, datetime

import pytest

from streams.cohorts.simulation import simulate


@pytest.fixture(scope="session")
def ward():
    return simulate(8, 24, seed=3, end=datetime(2026, 1, 2, tzinfo=UTC), code_blues_per_bed_day=0.5)


@pytest.fixture(scope="module")
def few_resamples():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("streams.evaluation.bootstrap.RESAMPLES", 40)
        yield
