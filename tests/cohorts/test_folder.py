import gzip
from datetime import UTC, datetime

import polars as pl
import pytest

from streams.cohorts import files
from streams.cohorts.folder import read_cohort
from streams.errors import InputError

WHEN = datetime(2024, 3, 15, 13, 5, tzinfo=UTC)
T = "2024-03-15T13:05:00Z"
MAP = "patient_id,time,map\n"


@pytest.fixture
def read(tmp_path):
    def read(timezone=None, **tables):
        for table, text in tables.items():
            (tmp_path / f"{table}.csv").write_bytes(text.encode())
        return read_cohort(tmp_path, timezone)

    return read


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeffPatient ID,TIME,MAP (mmHg)\r\n007,{T},72.5\r\n",
        f"Export, March\n\npatient_id;time;map\n;;\n007;{T};72,5\n\n",
        f'time\tpatient_id\tmap\n {T} \t="007"\t72.5',
        f"{MAP}007,{T},72.5\n{MAP}007,{T},NaN\n",
        f"patient_id,time,systolic,diastolic\n007,{T},107.5,55\n",
    ],
)
def test_an_export_reads_as_a_clean_file(read, text):
    assert read(map=text).map.select("patient_id", "time", "map").rows() == [("007", WHEN, 72.5)]


def test_usual_spellings_of_a_time_agree(read):
    spellings = [
        *("2024-03-15 14:05", "2024-03-15 08:05:00.000-05", "2024/3/15 13:05 UTC"),
        *("15.03.2024 14:05:00", "15/03/2024 14:05", "3/15/24 2:05 PM", "Mar 15, 2024 2:05pm"),
        *("15-MAR-24 02.05.00.000000 PM", "20240315140500", "202403151835+0530"),
        *("1710507900", "1710507900000", "45366.586805556"),
    ]
    text = MAP + "".join(f'a,"{spelling}",70\n' for spelling in spellings)
    assert read("europe/berlin", map=text).map["time"].to_list() == [WHEN] * len(spellings)


@pytest.mark.parametrize(("other", "month"), [("13/02/2024", 2), ("02/13/2024", 1)])
def test_a_later_block_settles_which_is_the_month(read, monkeypatch, other, month):
    monkeypatch.setattr(files, "_BLOCK_CHARACTERS", 5)
    cohort = read("UTC", map=f"{MAP}a,01/02/2024 10:00,70\na,{other} 10:00,70\n")
    assert cohort.map["time"][0].month == month


@pytest.mark.parametrize(("other", "value"), [("4,5", 1234), ("4.5", 1.234)])
def test_other_numbers_settle_the_decimal_mark(read, other, value):
    cohort = read(labs=f"patient_id;time;test;value\na;{T};x;1.234\na;{T};x;{other}\n")
    assert cohort.labs["value"].to_list() == [value, 4.5]


@pytest.mark.parametrize(
    ("row", "zone", "cause"),
    [
        ("a,2024-03-15 13:05,70", None, "--timezone"),
        ("a,01/02/2024 10:00,70", "UTC", "day or the month"),
        ("a,2024-10-27 02:30,70", "Europe/Berlin", "happened twice"),
        ("a,2024-03-31 02:30,70", "Europe/Berlin", "never happened"),
        ("a,2024-02-30T10:00:00Z,70", None, "not a date"),
        ("a,03.15.2024 10:00,70", "UTC", "not a date"),
        ("a,24-03-15 13:05,70", "UTC", "year first or last"),
        ("a,2024-03-15,70", "UTC", "no time of day"),
        (f"a,{T},inf", None, "not a finite number"),
        (f'a,{T},"1,234"', None, "thousands"),
        (f"a,{T},72,5", None, "more cells"),
        (f",{T},70", None, "`patient_id` is empty"),
        (f"1.2E+11,{T},70", None, "rounded"),
        (f"{'a' * 300},{T},70", None, "longer than"),
        (f'a"b,{T},70', None, "double quote"),
    ],
)
def test_a_bad_row_is_refused_with_its_file_line_and_cause(read, row, zone, cause):
    with pytest.raises(InputError, match=rf"map\.csv, line 6: .*{cause}"):
        read(zone, map=f'Title\n{MAP}"two\nlines",{T},70\n\n{row}\n')


def test_bounds_words_and_letter_case_are_understood(read, caplog):
    cohort = read(
        labs=f"patient_id,time,test,value,flag\na,{T},NA,<7,Low\na,{T},k,haemolysed,\n",
        stays=f"patient_id,admitted,age,sex,person_id\na,{T},> 89,female,NULL\nb,{T},<18,m,\n",
    )
    assert cohort.labs.select("test", "value", "flag").rows() == [("NA", 7, "L")]
    assert "not a number: 1" in caplog.text
    assert cohort.stays.select("age", "sex", "person_id").rows() == [
        (90, "F", None),
        (17, "M", None),
    ]


def test_parquet_with_numeric_ids_and_local_times_is_read(tmp_path):
    rows = {"Patient_ID": [7.0], "Time": [WHEN.replace(hour=14, tzinfo=None)], "MAP": [70]}
    pl.DataFrame(rows).write_parquet(tmp_path / "Map.PARQUET")
    assert read_cohort(tmp_path, "Europe/Berlin").map.row(0)[:3] == ("7", WHEN, 70)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ({}, "holds no cohort"),
        ({"map.csv": b"", "MAP.csv.gz": b""}, "Keep one"),
        ({"map.csv.gz": gzip.compress(f"{MAP}a,{T},70\n".encode())[:-9]}, "cut short"),
        ({"map.parquet": b"PAR1"}, "not a whole Parquet"),
        ({"map.xlsx": b""}, "Save it as map.csv"),
        ({"map.csv": MAP.encode("utf-16")}, "UTF-8"),
        ({"map.csv": b"id,time,map\n"}, "no column `patient_id`"),
        ({"map.csv": f"patient_id,time,mean\na,{T},70\n".encode()}, "no column `map`"),
        ({"bad.hea": b"?"}, "WFDB record"),
    ],
)
def test_an_unusable_folder_is_refused(tmp_path, contents, cause):
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_cohort(tmp_path)


def test_a_second_part_of_a_table_is_not_left_out_in_silence(read, caplog):
    read(**{"map": f"{MAP}a,{T},70\n", "map.part2": f"{MAP}b,{T},70\n"})
    assert "map.part2.csv: not used" in caplog.text


def test_a_stay_from_a_placeholder_date_is_refused(read):
    with pytest.raises(InputError, match="line 2: the stay lasts over 10 years"):
        read(stays=f"patient_id,admitted,discharged\na,1900-01-01T00:00:00Z,{T}\n")


@pytest.mark.parametrize("odd", [{"time": [WHEN - WHEN]}, {"patient_id": [b"\xff"]}])
def test_a_parquet_column_of_durations_or_raw_bytes_is_refused_by_name(tmp_path, odd):
    rows = {"patient_id": ["a"], "time": [WHEN], "map": [70]}
    pl.DataFrame(rows | odd).write_parquet(tmp_path / "map.parquet")
    with pytest.raises(InputError, match=f"`{next(iter(odd))}` holds (Duration|Binary) values"):
        read_cohort(tmp_path)


def test_the_year_9999_in_parquet_is_a_stay_still_under_way(tmp_path):
    rows = {"patient_id": ["a"], "admitted": [WHEN], "discharged": [WHEN.replace(year=9999)]}
    pl.DataFrame(rows).write_parquet(tmp_path / "stays.parquet")
    assert read_cohort(tmp_path).stays["discharged"].to_list() == [None]


def test_leading_zeros_lost_from_one_table_are_refused(read):
    with pytest.raises(InputError, match="leading zeros"):
        read(map=f"{MAP}007,{T},70\n", stays=f"patient_id,admitted\n7,{T}\n")


def test_wfdb_minute_means_agree_with_the_challenges_patient_101(real_data):
    record = read_cohort(real_data / "wfdb", "UTC").map.filter(source="arterial")
    minutes = record.group_by(pl.col("time").dt.truncate("1m")).agg(mean=pl.col("map").mean())
    copy = read_cohort(real_data / "cinc2009-test").only(["101"]).map
    both = copy.join(minutes, on="time")
    gaps = (both["map"] - both["mean"]).abs()
    assert both.height > 590
    assert gaps.median() < 1


def test_pressures_in_kilopascals_are_refused_but_one_dying_patient_is_not(read):
    low = "".join(f"p{n},{T},{9 + n % 4}\n" for n in range(100))
    with pytest.raises(InputError, match="looks like kPa"):
        read(map=MAP + low)
    assert len(read(map=MAP + low + f"a,{T},70\nb,{T},65\n").map) == 102
