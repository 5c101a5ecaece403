"""What the demo says at its end."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from statistics import median

from streams.cohort import Cohort
from streams.engine.model import Model
from streams.engine.policy import MINUTE, Policy
from streams.events import Alert
from streams.kafka.board import words
from streams.kafka.demo.run import Run
from streams.learning.fit import CannotLabelError
from streams.learning.judge import Judge
from streams.models import part_of
from streams.terminal import printable

_FATES = {
    "applied": "applied",
    "repeat": "repeats, counted once",
    "artefact": "pressure artefacts, rejected",
    "not_scored": "of patients who are not scored",
    "discharged": "after the patient's discharge",
    "unmatched_withdrawal": "withdrawals of unknown results",
}
_RESULTS = {"events": "gave events", "irrelevant": "said nothing new", "refused": "dead letters"}
_MOST_REASONS = 4


def summary(run: Run, cohort: Cohort, models: Sequence[Model]) -> Iterator[str]:
    yield from _events(run, cohort)
    yield f"\n{run.scores:,} scores, {len(run.alerts):,} alerts"
    for model in models:
        predictor = model.card.predictor
        alerts = [alert for alert in run.alerts if alert.predictor == predictor]
        states = Counter(alert.state for alert in alerts)
        counted = ", ".join(f"{count:,} {state}" for state, count in states.most_common())
        yield f"\n{words.title(predictor).capitalize()}: {counted or 'no alerts'}"
        yield from (f"  {line}" for line in _warnings(alerts, cohort, predictor))
    if cohort.simulated:
        yield "\nThese patients are simulated: the figures say nothing of accuracy."
    else:
        yield "\nThe models may have learned from these patients. For accuracy, use `evaluate`."


def unaccounted(run: Run) -> int:
    """How far the worker's counters are from the number of records that the broker took."""
    return abs(run.messages - run.intake.total()) + abs(run.events - _fates(run).total())


def _fates(run: Run) -> Counter[str]:
    # An event that the engine refused is counted among the dead letters.
    fates = {_FATES.get(fate, fate): n for fate, n in run.fates.items() if fate != "refused"}
    return Counter(fates | {f"dead letters: {why}": n for why, n in run.dead_letters.items()})


def _events(run: Run, cohort: Cohort) -> Iterator[str]:
    yield f"\n{len(cohort.people()):,} patients of {printable(cohort.name)}"
    if run.messages:
        yield f"{run.messages:,} HL7 v2 messages in"
        yield from (f"  {n:>9,} {_RESULTS[result]}" for result, n in run.intake.most_common())
    yield f"{run.events:,} events in"
    yield from (f"  {n:>9,} {fate}" for fate, n in _fates(run).most_common())
    if missing := unaccounted(run):
        yield f"  {missing:>9,} NOT ACCOUNTED FOR"
    else:
        dead_letters = run.dead_letters.total() + run.intake["refused"]
        yield f"Every event is accounted for, with {dead_letters:,} dead letters."


def _warnings(alerts: list[Alert], cohort: Cohort, predictor: str) -> Iterator[str]:
    raised = [alert for alert in alerts if alert.state == "raised"]
    timely: list[tuple[float, Alert]] = []
    try:
        judge: Judge = part_of(predictor, "judging").judge(cohort, Policy())
    except CannotLabelError as reason:
        yield f"No lead times: {reason}"
    else:
        timely = _first_warnings(raised, judge)
        yield _lead_times([lead for lead, _ in timely], judge)
    explained = [a for a in (*(alert for _, alert in timely), *raised) if a.evidence.reasons]
    for alert in explained[:1]:
        yield f"For example, {printable(alert.patient_id)} at {words.when(alert.time)}:"
        yield f"  {printable(alert.evidence.summary)}"
        yield from (f"  {line}" for line in words.evidence_lines(alert, _MOST_REASONS))
        yield from (f"  {printable(caveat)}" for caveat in alert.evidence.caveats)


def _first_warnings(raised: list[Alert], judge: Judge) -> list[tuple[float, Alert]]:
    """For each event that was warned of in time, the minutes of warning and the first alert."""
    shortest, longest = judge.lead_minutes
    by_patient = defaultdict(list)
    for alert in raised:
        by_patient[alert.patient_id].append(alert)

    def timely(patient_id: str, onset: datetime) -> list[tuple[float, Alert]]:
        leads = [((onset - a.time).total_seconds() / MINUTE, a) for a in by_patient[patient_id]]
        return [(lead, alert) for lead, alert in leads if shortest <= lead <= longest]

    found = (timely(*event) for event in judge.events.select("patient_id", "time").iter_rows())
    return [max(each, key=lambda pair: pair[0]) for each in found if each]


def _lead_times(leads: list[float], judge: Judge) -> str:
    if judge.events.is_empty():
        return f"No lead times: {judge.no_events}"
    shortest, longest = judge.lead_minutes
    outcome = words.title(judge.outcome) + (", a stand-in outcome," if judge.stand_in else "")
    text = (
        f"Raised {shortest} to {longest} min before {outcome} in {len(leads):,} of "
        f"{len(judge.events):,} cases."
    )
    if leads:
        text += f" Lead time: median {median(leads):.0f} min, longest {max(leads):.0f} min."
    return text
