from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from streams.cohort import SCHEMAS
from streams.cohorts.folder import read_cohort
from streams.cohorts.simulation import simulate
from streams.cohorts.ward.catalogue import PLANTED
from streams.cohorts.writing import write_cohort
from streams.errors import InputError

END = datetime(2024, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize("file_format", ["csv", "csv.gz", "parquet"])
def test_a_written_ward_reads_back_as_its_seed_makes_it(tmp_path, file_format):
    write_cohort(simulate(3, 10, end=END), tmp_path, file_format)
    again, read = simulate(3, 10, end=END), read_cohort(tmp_path)
    assert read.simulated
    assert all(getattr(read, table).equals(getattr(again, table)) for table in SCHEMAS)
    with pytest.raises(InputError, match="not empty"):
        write_cohort(again, tmp_path)


def test_a_ward_never_runs_past_now():
    *_, last_batch = simulate(5, 9).events()
    assert last_batch[-1].time <= datetime.now(UTC)
    with pytest.raises(InputError, match="past"):
        simulate(end=datetime.now(UTC) + timedelta(hours=1))


def test_a_demo_ward_is_noisy_and_has_some_of_each_deterioration():
    ward = simulate(20, 12, end=END)
    low = pl.col("map").is_between(11, 60).cast(int).rolling_sum(30).over("patient_id")
    assert ward.map.filter(low >= 27)["patient_id"].n_unique() >= 3
    assert ward.outcomes.height == 3
    assert 200 < ward.alarms.height / 10 < 600


def test_planted_labs_precede_code_blues_but_alone_tell_little():
    ward = simulate(20, 24 * 10, end=END)
    planted = [combination.high_lab for combination in PLANTED.values()]
    high = ward.labs.filter(pl.col("test").is_in(planted), flag="H")
    ahead = (pl.col("time_right") - pl.col("time")).dt.total_minutes()
    warning = high.join(ward.outcomes, on="patient_id").filter(ahead.is_between(0, 360))
    assert warning["patient_id"].n_unique() == ward.outcomes.height
    assert warning.height < 0.4 * high.height
