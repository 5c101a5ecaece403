from itertools import count

import pytest

from streams.models import save_models
from tests.kafka.worker.harness import SIMPLE_MODELS, Worker


@pytest.fixture
def models(tmp_path):
    save_models(SIMPLE_MODELS, tmp_path / "models")
    return tmp_path / "models"


@pytest.fixture
def start(tmp_path, models):
    """Start a worker, which is killed when the test ends."""
    started, numbers = [], count()

    def start(broker, models=models, **settings):
        settings |= {"models": models} if models else {}
        started.append(Worker(broker, tmp_path / f"worker-{next(numbers)}", **settings))
        return started[-1]

    yield start
    for worker in started:
        worker.kill()
