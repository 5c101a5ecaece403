"""Two or three workers under a supervisor, and everything that can be done to them."""

import shutil
import signal
import time
from contextlib import contextmanager
from functools import partial
from itertools import count

from tests.chaos import sabotage
from tests.chaos.feeder import FORGET_HOURS
from tests.chaos.sabotage import INTAKE_POINTS, KILL, PAUSE, POINTS, Trap
from tests.kafka.worker.harness import Worker, committed, configure, until
from tests.kafka.worker.launcher import FORKS


class Cluster:
    def __init__(
        self, server, broker, folder, models, rng, *, hl7=False, broken_order=False, session=3
    ):
        self._server, self._broker, self._folder, self._rng = server, broker, folder, rng
        self._hl7, self._trap, self._numbers = hl7, Trap(FORKS), count()
        self._settings = {
            "prepare": partial(sabotage.install, self._trap, broken_order),
            "models": models,
            "session_seconds": session,
            "wall_clock": True,
            "forget_hours": FORGET_HOURS,
        } | ({"raw_topics": broker.topics.hl7} if hl7 else {})
        # The exit statuses that the fault in progress may cause.
        self._excused = {-KILL}
        self.started, self.workers = [], []
        self._join()
        self._join()

    def faults(self):
        """Each kind of fault, by name."""
        points = POINTS + (INTAKE_POINTS if self._hl7 else ())
        topics = self._broker.topics
        refused = {"alerts": topics.alerts, "scores": topics.scores, "state": topics.state}
        return {
            "kill -9": self._kill,
            "pause": self._pause,
            "join": self._join_third,
            "leave": self._leave,
            "wiped folder": self._wipe,
            "slow broker": self._slow_broker,
            "broker restart": self._restart_broker,
            **{f"refused {name}": partial(self._refuse, t) for name, t in refused.items()},
            **{f"kill -9 {point}": partial(self._spring, point, KILL) for point in points},
            **{f"pause {point}": partial(self._spring, point, PAUSE) for point in points},
        }

    def supervise(self):
        """Replace the dead, as an orchestrator would. A death with no cause fails the run."""
        for worker in list(self.workers):
            if (status := worker.process.poll()) is not None:
                assert status in self._excused, f"a worker exited with {status}:\n{worker.log}"
                self.workers.remove(worker)
        while len(self.workers) < 2:
            self._join()

    def await_progress(self):
        """Wait until every partition of pressures is being scored again."""
        before = committed(self._broker, [self._broker.topics.map])

        def moved():
            self.supervise()
            now = committed(self._broker, [self._broker.topics.map])
            return all(now[lane] > before[lane] for lane in now)

        until(moved, "scoring to go on")

    def close(self):
        for worker in self.started:
            worker.kill()

    def _join(self):
        folder = self._folder / f"worker-{next(self._numbers)}"
        self.started.append(Worker(self._broker, folder, **self._settings))
        self.workers.append(self.started[-1])

    def _any(self):
        return self._rng.choice(self.workers).ready()

    def _join_third(self):
        if len(self.workers) == 3:
            self._leave()
        self._join()
        self.workers[-1].ready()

    def _leave(self):
        self.workers.remove(worker := self._any())
        worker.stop()

    def _kill(self):
        self._any().kill()

    def _wipe(self):
        (worker := self._any()).kill()
        shutil.rmtree(worker.folder)

    def _pause(self):
        (worker := self._any()).signal(PAUSE)
        self._wake_when_replaced(worker)

    def _spring(self, point, number):
        self._trap.set(point, number)
        pid = until(lambda: self._trap.victim, f"a worker to reach {point}")
        worker = next(worker for worker in self.started if worker.process.pid == pid)
        if number == PAUSE:
            self._wake_when_replaced(worker)
        else:
            worker.process.wait()

    def _wake_when_replaced(self, worker):
        time.sleep(self._settings["session_seconds"])
        self.await_progress()
        worker.signal(signal.SIGCONT)

    def _slow_broker(self):
        for _ in range(4):
            with self._server.paused():
                time.sleep(self._rng.uniform(0.2, 1.2))
            time.sleep(0.03)

    def _restart_broker(self):
        with self._excusing(2):  # a worker that is just starting says that there is no broker
            self._server.restart(kill=self._rng.random() < 0.5)
            self.await_progress()

    def _refuse(self, topic):
        with self._excusing(2):
            configure(self._broker, topic, {"max.message.bytes": 1})
            until(lambda: any(w.process.poll() == 2 for w in self.workers), "a refused write")
            configure(self._broker, topic, {"max.message.bytes": 1 << 20})
            self.await_progress()

    @contextmanager
    def _excusing(self, status):
        self._excused.add(status)
        yield
        self._excused.remove(status)
