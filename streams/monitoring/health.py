"""Whether the worker should be restarted, is doing its job, and has anything to work on."""

from collections.abc import Callable, Mapping
from typing import Literal

Phase = Literal["starting", "recovering", "running", "disconnected", "stopping"]


class Health:
    """Answers are worked out when asked, so they stay true while the worker is stuck or idle."""

    def __init__(
        self, stall_seconds: float, silence_limits: Mapping[str, float], clock: Callable[[], float]
    ) -> None:
        self.phase: Phase = "starting"
        self._stall_seconds, self._limits, self._clock = stall_seconds, silence_limits, clock
        self._started = self._progressed = clock()
        self._heard: dict[str, float] = {}

    def beat(self) -> None:
        self._progressed = self._clock()

    def hear(self, kind: str) -> None:
        self._heard[kind] = self._clock()

    def idle_seconds(self) -> float:
        return self._clock() - self._progressed

    def silence_seconds(self, kind: str) -> float:
        return self._clock() - self._heard.get(kind, self._started)

    def reasons_to_restart(self) -> list[str]:
        """Only what a restart can mend."""
        return ["stuck"] if self.idle_seconds() > self._stall_seconds else []

    def reasons_not_ready(self) -> list[str]:
        """A dead feed is not one: it would block the rollout of a sound worker."""
        return self.reasons_to_restart() + ([] if self.phase == "running" else [self.phase])

    def problems(self) -> list[str]:
        """All that keeps patients from being scored."""
        dead = [kind for kind, limit in self._limits.items() if self.silence_seconds(kind) > limit]
        return self.reasons_not_ready() + [f"dead_feed:{kind}" for kind in dead]
