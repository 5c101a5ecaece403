"""What the board knows of each patient. Topics may be read in any order among themselves."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from streams.events import Alert, Score, Stay

TREND_STEPS = 16
TREND_STEP_SECONDS = 15 * 60

_URGENCY = {"ongoing": 3, "raised": 2, "no_signal": 1}


@dataclass(slots=True)
class Track:
    """One patient under one predictor."""

    score: Score | None = None
    # The highest risk in each step of time.
    peaks: dict[int, float] = field(default_factory=dict)
    # The last alert, while it needs attention.
    alert: Alert | None = None
    stale: bool = False
    # The signal was lost while an alert stood, which ranks as that alert did.
    urgency: int = 0
    # When the predictor was taken out of service: scores up to then are no longer the risk.
    removed_at: float = -inf

    @property
    def risk(self) -> float | None:
        """None whenever the patient is not being scored: an old risk is not a low one."""
        if self.alert and (self.score is None or self.alert.time >= self.score.time):
            return self.alert.risk
        if self.score is None or (self.alert and self.alert.state == "no_signal"):
            return None
        return self.score.risk if self.score.time.timestamp() > self.removed_at else None

    @property
    def validated(self) -> bool:
        latest = self.score or self.alert
        return latest is None or latest.validated

    def trend(self) -> list[float | None]:
        """The steps up to the last score, oldest first. None where there was no score."""
        last = max(self.peaks, default=0)
        return [self.peaks.get(step) for step in range(last - TREND_STEPS + 1, last + 1)]


@dataclass(slots=True)
class Row:
    """One patient. Times are Unix seconds of event time."""

    patient_id: str
    tracks: dict[str, Track] = field(default_factory=lambda: defaultdict(Track))
    unit: str | None = None
    bed: str | None = None
    heard: float = -inf
    ended: float = -inf
    suspended_at: float = -inf

    @property
    def urgency(self) -> int:
        return max((track.urgency for track in self.tracks.values()), default=0)

    @property
    def suspended(self) -> bool:
        return self.suspended_at >= self.heard and not self.urgency

    def is_present(self, clock: float) -> bool:
        """Only the worker ends an alert. Stays can be read far ahead of a backlog's scores."""
        return (
            self.urgency > 0
            or self.heard > self.ended
            or (self.heard > -inf and self.ended > clock + TREND_STEP_SECONDS)
        )


class Ward:
    def __init__(self) -> None:
        self._rows: dict[str, Row] = {}
        self.predictors: set[str] = set()
        self.thresholds: dict[str, float] = {}
        # What alerts have said of each predictor's model, such as a stand-in outcome.
        self.caveats: dict[str, list[str]] = {}
        self.clock = -inf

    def add_score(self, score: Score) -> None:
        time = score.time.timestamp()
        track = self._track(score.patient_id, score.predictor, time)
        if track.score is None or score.time >= track.score.time:
            track.score = score
        peaks, step = track.peaks, int(time // TREND_STEP_SECONDS)
        if score.risk > peaks.get(step, -1):
            peaks[step] = score.risk
            if len(peaks) > TREND_STEPS:
                del peaks[min(peaks)]

    def add_alert(self, alert: Alert, *, stale: bool) -> None:
        time = alert.time.timestamp()
        track = self._track(alert.patient_id, alert.predictor, time)
        row = self._rows[alert.patient_id]
        row.unit, row.bed = row.unit or alert.unit, row.bed or alert.bed
        urgency = 0 if alert.cause == "expired" else _URGENCY.get(alert.state, 0)
        track.urgency = max(urgency, track.urgency) if urgency == 1 else urgency
        track.alert, track.stale = alert if urgency else None, stale
        if alert.cause in ("discharged", "merged", "expired"):
            row.ended = max(row.ended, time)
        elif alert.cause == "suspended":
            row.suspended_at = max(row.suspended_at, time)
        elif alert.cause == "model_removed":
            track.removed_at = time
        self.thresholds[alert.predictor] = alert.threshold
        if alert.validated:
            self.caveats[alert.predictor] = alert.evidence.caveats

    def add_stay(self, stay: Stay) -> None:
        row, time = self._row(stay.patient_id), stay.time.timestamp()
        if stay.action in ("discharge", "merge"):
            row.ended = max(row.ended, time)
        elif stay.action == "suspend":
            row.suspended_at = max(row.suspended_at, time)
        elif stay.action == "admit" or (stay.unit and stay.unit != row.unit):
            row.unit, row.bed = stay.unit, stay.bed
        else:
            row.bed = stay.bed or row.bed

    def by_risk(self) -> list[Row]:
        """Standing alerts first, then lost signals, then the nearest to a threshold."""
        rows = [row for row in self._rows.values() if row.is_present(self.clock)]
        return sorted(rows, key=lambda row: (-row.urgency, -self._nearness(row), row.patient_id))

    def forget_before(self, time: float) -> None:
        """Drop those without an alert of whom nothing has been heard since, to bound memory."""
        self._rows = {
            patient_id: row
            for patient_id, row in self._rows.items()
            if row.urgency or not -inf < max(row.heard, row.ended) < time
        }

    def _nearness(self, row: Row) -> float:
        if row.suspended:
            return -1
        tracks = row.tracks.items()
        return max((track.risk or 0) / self.thresholds.get(name, 1) for name, track in tracks)

    def _row(self, patient_id: str) -> Row:
        if patient_id not in self._rows:
            self._rows[patient_id] = Row(patient_id)
        return self._rows[patient_id]

    def _track(self, patient_id: str, predictor: str, time: float) -> Track:
        row = self._row(patient_id)
        if time > row.heard:
            row.heard = time
            self.clock = max(self.clock, time)
        self.predictors.add(predictor)
        return row.tracks[predictor]
