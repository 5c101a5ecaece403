"""The alert life cycle of one patient under one predictor."""

from math import floor, inf, log
from typing import Literal, NamedTuple

from msgspec import Struct

from streams.engine.policy import MINUTE, Policy
from streams.events import Alert, AlertState

# Beyond this the odds triple at every step, and saying so again tells nobody anything.
CERTAIN = 0.95


class Change(NamedTuple):
    """Something to publish."""

    state: AlertState
    cause: str
    level: int = 0


def odds(risk: float) -> float:
    risk = min(risk, CERTAIN)
    return risk / (1 - risk)


class AlertCycle(Struct, array_like=True, gc=False):
    """Decides which scores are worth telling someone about."""

    status: Literal["clear", "raised", "ongoing"] = "clear"
    silent: bool = False
    clock: float = -inf  # the last score or `no_signal`
    risk: float | None = None
    announced_at: float = -inf
    announced_odds: float = 0.0
    announced_map: float = inf
    improving_since: float | None = None
    last_alert: Alert | None = None

    @property
    def standing(self) -> bool:
        """Whether readers were last told something that still needs attention."""
        return self.silent or self.status != "clear"

    def on_score(
        self,
        now: float,
        risk: float,
        threshold: float,
        policy: Policy,
        may_clear: bool = True,
        low_map: float | None = None,
    ) -> Change | None:
        """Take a score. `low_map` is the pressure, given only while it is staying low."""
        self.clock, self.risk = now, risk
        if low_map is not None:
            change = self._while_low(now, low_map, policy)
        elif self.status == "clear":
            change = self._while_clear(now, risk, threshold, policy) if risk >= threshold else None
        elif self.status == "raised":
            change = self._while_raised(now, risk, threshold, policy, may_clear)
        else:
            change = self._after_low(now, risk, threshold, policy, may_clear)
        if self.silent:
            self.silent = False
            return change or self._restored(threshold, policy)
        return change

    def on_silence(self, now: float, cause: str = "silence") -> Change:
        """The signal is lost. An alert goes on standing, and any improvement must start again."""
        self.silent, self.clock, self.improving_since = True, now, None
        return Change("no_signal", cause)

    def _while_clear(
        self, now: float, risk: float, threshold: float, policy: Policy
    ) -> Change | None:
        if not self._quiet(now, policy):
            return self._raise(now, risk, threshold, policy, "threshold")
        if odds(risk) >= self.announced_odds * policy.worsening_odds:
            return self._raise(now, risk, threshold, policy, "worsening")
        return None

    def _while_raised(
        self, now: float, risk: float, threshold: float, policy: Policy, may_clear: bool
    ) -> Change | None:
        if odds(risk) >= self.announced_odds * policy.worsening_odds:
            return self._raise(now, risk, threshold, policy, "worsening")
        if not self._quiet(now, policy):
            # Follow the risk down, or an early peak would hide every later one.
            self.announced_odds = min(self.announced_odds, odds(max(risk, threshold)))
        improved = may_clear and odds(risk) < odds(threshold) * policy.clear_odds
        return self._clear() if self._has_lasted(improved, now, policy) else None

    def _while_low(self, now: float, low_map: float, policy: Policy) -> Change | None:
        self.improving_since = None
        if self.status != "ongoing":
            cause = "low_pressure"
        elif low_map <= self.announced_map - policy.low_worsening_mmhg:
            cause = "worsening"
        elif now - self.announced_at >= policy.low_reminder_minutes * MINUTE:
            cause = "still_low"
        else:
            return None
        self.status, self.announced_at, self.announced_map = "ongoing", now, low_map
        self.announced_odds = 0.0
        return Change("ongoing", cause, self._low_level(policy))

    def _after_low(
        self, now: float, risk: float, threshold: float, policy: Policy, may_clear: bool
    ) -> Change | None:
        if not self._has_lasted(may_clear, now, policy):
            return None
        if risk >= threshold:
            return self._raise(now, risk, threshold, policy, "still_at_risk")
        return self._clear()

    def _restored(self, threshold: float, policy: Policy) -> Change:
        if self.status == "clear":
            return Change("restored", "signal_restored")
        if self.status == "ongoing":
            return Change("ongoing", "signal_restored", self._low_level(policy))
        return Change("raised", "signal_restored", self._risk_level(threshold, policy))

    def _raise(
        self, now: float, risk: float, threshold: float, policy: Policy, cause: str
    ) -> Change:
        self.status, self.improving_since = "raised", None
        self.announced_at, self.announced_odds = now, odds(risk)
        return Change("raised", cause, self._risk_level(threshold, policy))

    def _clear(self) -> Change:
        self.status, self.improving_since = "clear", None
        return Change("cleared", "improved")

    def _quiet(self, now: float, policy: Policy) -> bool:
        return now - self.announced_at < policy.quiet_minutes * MINUTE

    def _has_lasted(self, improved: bool, now: float, policy: Policy) -> bool:
        if not improved:
            self.improving_since = None
            return False
        if self.improving_since is None:
            self.improving_since = now
        return now - self.improving_since >= policy.clear_minutes * MINUTE

    def _risk_level(self, threshold: float, policy: Policy) -> int:
        # Each worsening is at least one level up, which keeps ids apart within one lab panel.
        times_over = max(1.0, self.announced_odds / odds(threshold))
        return 1 + floor(log(times_over, policy.worsening_odds))

    def _low_level(self, policy: Policy) -> int:
        return 1 + floor((policy.low_map - self.announced_map) / policy.low_worsening_mmhg)
