"""The census file: who is already in bed when the intake first starts."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

from streams.engine.policy import Policy
from streams.errors import InputError
from streams.feeds import values
from streams.feeds.intake import Intake, Occupant
from streams.feeds.message import Place
from streams.feeds.site import Site

_PLACE = ("unit", "room", "bed", "facility")


def intake_maker(site: Site, policy: Policy) -> Callable[[Mapping[str, bytes]], Intake]:
    """What makes an intake from a stored register, with the census seated. The file is read now."""
    census = _read_census(site)

    def make_intake(stored: Mapping[str, bytes]) -> Intake:
        intake = Intake(site, policy, stored)
        intake.seat(census)
        return intake

    return make_intake


def _read_census(site: Site) -> list[Occupant]:
    """The rows of `site.census`; none if it is unset."""
    if not site.census:
        return []
    import polars as pl

    from streams.cohort import TIME
    from streams.cohorts.tables import Layout, read_rows

    path = Path(site.census)
    texts = dict.fromkeys(("patient_id", *_PLACE, "encounter", "sex"), pl.String())
    layout = Layout(texts | {"admitted": TIME, "age": pl.Float64()}, ("patient_id", "bed"))
    rows = read_rows(path, layout, site.timezone).unique(maintain_order=True)
    census = [
        Occupant(
            row["patient_id"],
            Place(*(row[part] or "" for part in _PLACE)),
            row["admitted"],
            row["encounter"],
            row["age"],
            values.sex(row["sex"] or ""),
        )
        for row in rows.iter_rows(named=True)
    ]
    if len({one.patient_id for one in census}) < len(census):
        raise InputError(f"{path}: a patient has more than one row. Keep their present bed.")
    beds = Counter((*one.place.key, one.place.facility.casefold()) for one in census)
    for bed, count in beds.items():
        if count > 1:
            raise InputError(
                f"{path}: bed {'^'.join(bed[:3])} has {count} patients."
                " Give each bed one row, with its unit and room as in PV1-3."
            )
    return census
