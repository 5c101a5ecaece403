"""Start the real `icu-streams worker` by forking, which saves seconds of imports each time."""

import multiprocessing
import os
import sys

import streams.models
from streams.cli.main import main
from tests.engine.fakes import CountModel, LevelModel

FAULTY_ALARM = "BREAKS_THE_MODEL"

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.kafka.worker.preloaded"])


class FaultyCountModel(CountModel):
    def step(self, state, event, now):
        if getattr(event, "alarm", None) == FAULTY_ALARM:
            raise ZeroDivisionError(f"{event.patient_id} {event.value}")
        super().step(state, event, now)


def simple_model(card, parameters, trained_on=""):
    return {"hypotension": LevelModel, "code_blue": FaultyCountModel}[card.predictor](
        card.threshold
    )


def use_simple_models():
    """Load model files as the models of the engine's tests."""
    streams.models.build_model = simple_model


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, *arguments):
        self._process = FORKS.Process(target=_run, args=arguments, daemon=True)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


def _run(prepare, env, folder, out, log):
    os.environ.update(env)
    os.chdir(folder)
    for number, path in ((1, out), (2, log)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), number)
    sys.argv = ["icu-streams", "worker"]
    prepare()
    main()
