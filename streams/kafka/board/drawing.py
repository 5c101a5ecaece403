"""Draw a ward. Everything is `Text`, so nothing from a topic is ever read as markup."""

from collections import Counter
from datetime import UTC, datetime

from rich import box
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from streams.kafka.board import words
from streams.kafka.board.ward import TREND_STEP_SECONDS, TREND_STEPS, Row, Track, Ward
from streams.terminal import printable

# With no score for this long, the board says that its risks are old.
QUIET_SECONDS = 5 * 60

_BARS = "▁▂▃▄▅▆▇█"
_COLOURS = {"ongoing": "#ff5f5f", "raised": "#ffaf00", "no_signal": "#af87ff"}
_CALM = "#5fafaf"
_OLD_SECONDS = 3600
_MOST_REASONS = 3
_TABLE_HEAD_LINES = 2


def draw(
    ward: Ward, width: int, height: int | None, heading: str, quiet_seconds: float | None = 0
) -> RenderableType:
    """The board, cut to `height` lines. `quiet_seconds` is the age of the newest score."""
    rows = ward.by_risk()
    top = [_heading(ward, heading), _counts(rows), *_warnings(quiet_seconds)]
    bottom = _footnotes(ward, rows)
    room = (height or 10**9) - len(top) - len(bottom) - _TABLE_HEAD_LINES - 1
    evidence = _evidence(rows, min(room - min(len(rows), room * 2 // 3), 22) - 2)
    room -= len(evidence) + 2 if evidence else 0
    shown, hidden = rows[: max(room, 0)], rows[max(room, 0) :]
    parts: list[RenderableType] = [*top, _table(ward, shown, width), _more(hidden)]
    if evidence:
        parts.append(
            Panel(Group(*evidence), title="Latest evidence", title_align="left", border_style="dim")
        )
    return Group(*parts, *bottom)


def _line(*parts: str | tuple[str, str], style: str = "") -> Text:
    return Text.assemble(*parts, style=style, no_wrap=True, overflow="ellipsis")


def _heading(ward: Ward, heading: str) -> RenderableType:
    grid = Table.grid(expand=True)
    grid.add_column(no_wrap=True, ratio=1)
    grid.add_column(justify="right", no_wrap=True)
    clock = words.when(datetime.fromtimestamp(ward.clock, UTC)) if ward.predictors else ""
    grid.add_row(_line((" icu-streams ", "bold reverse"), "  ", printable(heading)), f" {clock}")
    return grid


def _states(row: Row) -> set[str]:
    return {track.alert.state for track in row.tracks.values() if track.alert}


def _counts(rows: list[Row]) -> Text:
    counts = Counter(state for row in rows for state in _states(row))
    line = _line((f" {len(rows):,} patients", "bold"))
    for state, colour in _COLOURS.items():
        line.append(
            f"   ● {counts[state]} {words.title(state)}", colour if counts[state] else "dim"
        )
    return line


def _warnings(quiet_seconds: float | None) -> list[Text]:
    if quiet_seconds is None:
        return [_line(" No score has been published yet. Are the worker and a feed running?")]
    if quiet_seconds < QUIET_SECONDS:
        return []
    return [_line((f" {words.quiet_line(quiet_seconds)} ", "bold white on red"))]


def _table(ward: Ward, rows: list[Row], width: int) -> Table:
    predictors = sorted(ward.predictors, reverse=True)
    widest_id = min(max([7, *(len(printable(row.patient_id)) for row in rows)]), width // 5)
    widest_bed = min(max([3, *(len(words.place(r.unit, r.bed)) for r in rows)]), width // 8)
    # A narrow terminal gives up the older part of each trend before anything else.
    room = (width - widest_id - widest_bed - 12) // max(1, len(predictors))
    steps = max(0, min(TREND_STEPS, room - 17))
    table = Table(
        box=box.SIMPLE_HEAD, expand=True, show_edge=False, padding=(0, 0, 0, 1), border_style="dim"
    )
    table.add_column("Patient", no_wrap=True, max_width=widest_id)
    table.add_column("Bed", no_wrap=True, max_width=widest_bed)
    for predictor in predictors:
        table.add_column(_line(words.title(predictor).capitalize()), no_wrap=True)
    table.add_column("As of", no_wrap=True, justify="right")
    tops = {predictor: _top(ward, rows, predictor) for predictor in predictors}
    for row in rows:
        table.add_row(
            _line(printable(row.patient_id), style="bold" if row.urgency else ""),
            _line(words.place(row.unit, row.bed)),
            *(_cell(row, name, tops[name], steps) for name in predictors),
            _as_of(row, ward.clock),
        )
    return table


def _as_of(row: Row, clock: float) -> Text:
    age = clock - row.heard
    heard = f"{datetime.fromtimestamp(row.heard, UTC):%H:%M}"
    style = _COLOURS["no_signal"] if age > _OLD_SECONDS else "dim"
    return _line(f"-{age // 86_400:.0f} d" if age >= 86_400 else heard, style=style)


def _top(ward: Ward, rows: list[Row], predictor: str) -> float:
    """The risk of a full bar. It is the same down a column, so that rows can be compared."""
    tracks = [row.tracks[predictor] for row in rows if predictor in row.tracks]
    peaks = [risk for track in tracks for risk in track.peaks.values()]
    return max(ward.thresholds.get(predictor, 0), *peaks, 0.1)


def _cell(row: Row, predictor: str, top: float, steps: int) -> Text:
    track = row.tracks.get(predictor, Track())
    if row.suspended:
        return _line("suspended", style="dim italic")
    if track.risk is None:
        if track.alert is None:
            return _line("not scored", style="dim italic")
        uncleared = " not cleared" if track.urgency > 1 else ""
        return _line(_badge("no_signal"), (uncleared, _COLOURS["raised"]))
    colour = _COLOURS[track.alert.state] if track.alert else _CALM
    trend = track.trend()[TREND_STEPS - steps :]
    bars = "".join("·" if risk is None else _bar(risk / top) for risk in trend)
    return _line(
        (bars, colour),
        (f"{words.percent(track.risk):>5}", f"bold {colour}" if track.alert else ""),
        " " if track.validated else "*",
        _badge(track.alert.state) if track.alert else " " * 9,
    )


def _bar(share: float) -> str:
    # The square root keeps a rise among small risks visible beside a large one.
    return _BARS[min(len(_BARS) - 1, int(len(_BARS) * max(share, 0) ** 0.5))]


def _badge(state: str) -> tuple[str, str]:
    return words.title(state).upper().center(9), f"bold #000000 on {_COLOURS[state]}"


def _more(hidden: list[Row]) -> Text:
    if not hidden:
        return _line()
    urgent = sum(row.urgency > 0 for row in hidden)
    text = f" and {len(hidden):,} more, {urgent or 'none'} with an alert or no signal"
    return _line(text, style=_COLOURS["raised"] if urgent else "dim")


def _evidence(rows: list[Row], room: int) -> list[Text]:
    """That of standing alerts, newest first, for as many as there is room."""
    standing = [
        (track.alert, track.stale)
        for row in rows
        for track in row.tracks.values()
        if track.alert and track.alert.state != "no_signal"
    ]
    lines: list[Text] = []
    for alert, stale in sorted(standing, key=lambda pair: pair[0].time, reverse=True):
        head = _line(
            (f"{alert.time.astimezone(UTC):%H:%M} ", "dim"),
            (printable(alert.patient_id), f"bold {_COLOURS[alert.state]}"),
            " (old news) " if stale else " ",
            printable(alert.evidence.summary),
        )
        block = [head, *(_line("  ", text) for text in words.evidence_lines(alert, _MOST_REASONS))]
        if len(lines) + len(block) > room:
            return lines or block[: max(room, 0)]
        lines += block
    return lines


def _footnotes(ward: Ward, rows: list[Row]) -> list[Text]:
    notes = [
        f"{words.title(predictor).capitalize()}: {printable(' '.join(caveats))}"
        for predictor, caveats in sorted(ward.caveats.items())
        if caveats
    ]
    if not all(track.validated for row in rows for track in row.tracks.values()):
        notes.insert(0, "* From cuff readings, for which the model is not validated.")
    minutes = TREND_STEP_SECONDS // 60
    notes.append(f"A bar is {minutes} min's highest risk. Research software, not a medical device.")
    return [_line(f" {note}", style="dim") for note in notes]
