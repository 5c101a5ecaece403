import numpy as np
import pytest

from streams.code_blue.memory import BUCKETS, POWERS, Window, half_life, waor
from tests.code_blue.builders import FAST_HEART, model_of, triggers
from tests.engine.fakes import START, alarm

DAYS = 60


def stream(memory, fired, asked):
    """What a model has accumulated at each time `asked`. Times are seconds from `START`."""
    model, event, origin = model_of([triggers(FAST_HEART)], memory), alarm(0), START.timestamp()
    state, sums = model.start(), []
    for time, is_question in sorted([(t, False) for t in fired] + [(t, True) for t in asked]):
        if is_question:
            sums.append(model.accumulated(state, origin + time)[0])
        else:
            model.step(state, event, origin + time)
    assert state[0].shape == model.start()[0].shape
    return np.array(sums)


@pytest.mark.parametrize("constant", [0.01, 0.25, 1, 4, 1000])
@pytest.mark.parametrize("shape", POWERS)
@pytest.mark.parametrize("busy_days", [0.001, 1, DAYS])
def test_waor_is_within_a_thousandth_of_the_papers_sum_over_sixty_days(shape, constant, busy_days):
    random = np.random.default_rng(0)
    fired = np.append(0, random.uniform(0, busy_days * 86400, 2000).round())
    asked = np.sort([*np.geomspace(1, DAYS * 86400, 100), *fired[:50], *(fired[:50] + 1)])
    hours = (asked[:, None] - fired) / 3600
    exact = np.where(hours >= 0, 1 / (np.abs(hours) ** POWERS[shape] + constant), 0).sum(axis=1)
    assert stream(waor(shape, constant), fired, asked) == pytest.approx(exact, rel=1e-3, abs=0)


@pytest.mark.parametrize("shape", POWERS)
def test_any_constant_that_may_be_set_is_followed_in_a_few_dozen_cells(shape):
    hours = np.append(0, np.geomspace(1 / 3600, DAYS * 24, 5000))
    for constant in np.geomspace(0.01, 1000, 12).tolist():
        decay = waor(shape, constant)
        fitted = np.exp(-np.outer(hours, decay.rates)) @ decay.coefficients
        assert np.abs(fitted * (hours ** POWERS[shape] + constant) - 1).max() < 1e-3
        assert len(decay.rates) <= 40


@pytest.mark.parametrize("hours", [2, 4, 6])
def test_tf_counts_the_window_and_at_most_one_bucket_more(hours):
    random = np.random.default_rng(hours)
    fired = np.cumsum(random.exponential(600, 600) * random.choice([0.1, 1, 40], 600)).round()
    asked = np.sort([*random.uniform(0, fired[-1], 500), *(fired + hours * 3600)])
    ages = (asked[:, None] - fired) / 3600
    counted = stream(Window(hours), fired, asked)
    assert (counted >= ((ages >= 0) & (ages <= hours)).sum(axis=1)).all()
    assert (counted <= ((ages >= 0) & (ages < hours * (1 + 1 / BUCKETS))).sum(axis=1)).all()


def test_a_trigger_halves_in_a_half_life():
    assert stream(half_life(2), [0], [0, 7200, 14400]) == pytest.approx([1, 0.5, 0.25])
