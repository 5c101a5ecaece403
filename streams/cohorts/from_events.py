"""Turn events back into a cohort's tables, in memory or on disk."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from operator import attrgetter
from pathlib import Path

import polars as pl

from streams.cohort import SCHEMAS, TIME, Cohort
from streams.cohorts.minutes import by_the_minute
from streams.cohorts.stay_tables import stay_tables
from streams.cohorts.writing import new_folder
from streams.events import Alarm, Event, Lab, Pressure, Stay

_TABLES: dict[type, str] = {Pressure: "map", Alarm: "alarms", Lab: "labs"}
_PART_ROWS = 100_000


def cohort_from_events(
    batches: Iterable[Sequence[Event]], name: str, outcomes: pl.DataFrame | None = None
) -> Cohort:
    """The cohort of these events, every reading kept."""
    parts: dict[str, list[pl.DataFrame]] = {} if outcomes is None else {"outcomes": [outcomes]}
    for table, rows in _parts(batches):
        parts.setdefault(table, []).append(rows)
    tables = {table: pl.concat(rows) for table, rows in parts.items()}
    return Cohort.of(name, simulated=False, **tables)


def write_events(batches: Iterable[Sequence[Event]], path: Path) -> dict[str, int]:
    """Write a Parquet cohort folder with pressure by the minute, and count each table's rows.

    Only the movements and one time for each patient are held in memory to the end.
    """
    counts: dict[str, int] = {}
    files: dict[str, list[Path]] = {}
    with new_folder(path) as draft:
        for number, (table, rows) in enumerate(_parts(by_the_minute(batches))):
            counts[table] = counts.get(table, 0) + rows.height
            files.setdefault(table, []).append(draft.parent / f"{number}.parquet")
            rows.write_parquet(files[table][-1], compression="lz4")
        for table, parts in files.items():
            pl.scan_parquet(parts, glob=False).sink_parquet(draft / f"{table}.parquet")
    return counts


def _parts(batches: Iterable[Sequence[Event]]) -> Iterator[tuple[str, pl.DataFrame]]:
    """Pieces of tables, none empty. Those of the stays come last."""
    waiting: dict[type, list[Event]] = {kind: [] for kind in _TABLES}
    movements: list[Stay] = []
    first_seen: dict[str, datetime] = {}
    for batch in batches:
        for event in batch:
            if isinstance(event, Stay):
                movements.append(event)
            elif event.merged:
                continue  # a copy that the worker made, and that replaying the merge makes again
            else:
                waiting[type(event)].append(event)
            if event.time < first_seen.setdefault(event.patient_id, event.time):
                first_seen[event.patient_id] = event.time
        for kind, events in waiting.items():
            if len(events) >= _PART_ROWS:
                yield _TABLES[kind], _frame(_TABLES[kind], events)
                events.clear()
    rest = {_TABLES[kind]: events for kind, events in waiting.items()}
    for table, records in (rest | stay_tables(movements, first_seen)).items():
        if records:
            yield table, _frame(table, records)


def _frame(table: str, records: Sequence[object]) -> pl.DataFrame:
    """The table of records whose attributes are its columns."""
    columns = []
    for column, dtype in SCHEMAS[table].items():
        values = list(map(attrgetter(column), records))
        if dtype == TIME:
            values = [time and round(time.timestamp() * 1e6) for time in values]
        columns.append(pl.Series(column, values, dtype))
    return pl.DataFrame(columns)
