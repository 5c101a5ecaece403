"""`decode`, `codes` and `extract`."""

import json

import pytest
from typer.testing import CliRunner

from streams.cli.main import build_app
from streams.cohorts.folder import read_cohort
from streams.cohorts.simulation import simulate
from streams.engine.engine import Engine
from streams.errors import InputError
from streams.feeds.hl7_writer import to_hl7
from streams.kafka import clients
from streams.models import load_models
from tests.feeds.messages import ABP_MEAN, LACTATE, adt, alarm, at, obx, oru, pressure


def run(*arguments):
    app = build_app(("decode", "codes", "extract"))
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def saved(tmp_path):
    def save(name, *lines):
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return save


def test_decode_prints_typed_events_and_sends_causes_to_standard_error(saved):
    lab, zoneless = oru(obx(LACTATE, 2, "mmol/L")), oru(obx(ABP_MEAN, 60), sent="202603021300")
    path = saved("a.hl7", adt("A01", 0, "FAKE-1"), lab, alarm(0, "start"), zoneless)

    refused = run("decode", path)
    assert refused.exit_code == 1
    assert "a.hl7: message 4: refused (no_timezone)" in refused.stderr

    whole = run("decode", path, "--timezone", "europe/paris")
    lines = [json.loads(line) for line in whole.stdout.splitlines()]
    assert (whole.exit_code, [line["type"] for line in lines]) == (
        0,
        ["stay", "lab", "alarm", "map"],
    )
    reading = {"patient_id": "FAKE-1", "time": "2026-03-02T12:00:00Z", "map": 60}
    assert lines[3] == reading | {"type": "map", "source": "arterial"}


def test_decode_takes_codes_and_a_spreadsheets_census_from_the_config_file(saved):
    census = saved("census.csv", "\ufeffCensus", "Patient_ID;Unit;Bed;Age", "007;ICU;1;41,5", ";;;")
    config = saved("site.toml", f'census = "{census}"', "[pressure_codes]", 'P1 = "cuff_mean"')
    path = saved("a.hl7", oru(obx("P1", 60), patient="", bed="ICU^^01"))
    stay, reading = map(json.loads, run("decode", path, "--config", config).stdout.splitlines())
    assert (stay["age"], reading["patient_id"], reading["source"]) == (41.5, "007", "cuff")


@pytest.mark.parametrize(
    ("row", "cause"),
    [("B,1,50", "has 2 patients"), ("A,2,50", "one row"), ("B,2,-1", "below 0")],
)
def test_a_census_that_contradicts_itself_is_refused(saved, row, cause):
    census = saved("census.csv", "patient_id,bed,age", "A,1,50", row)
    with pytest.raises(InputError, match=cause):
        run("decode", saved("a.hl7", pressure(0)), "--census", census)


def test_codes_lists_what_is_unmapped_or_never_learned_by_frequency(saved):
    local = oru(obx("K9^Potas\x1b[2Jsium^L", 4, "mmol/L"))
    others = oru(obx(LACTATE, 2, "furlong")), alarm(0, "start"), alarm(1, "end")
    path = saved("a.hl7", local, local, *others, oru(obx(LACTATE, 2, "mmol/L")))
    rows = [
        " ".join(r.split()) for r in run("codes", path, "--models", "example").stdout.split("\n")
    ]
    assert rows[1:] == [
        "2 lab K9 unmapped Potas\\x1b[2Jsium",
        "1 alarm VTACH unknown to the model",
        "1 unit lactate [furlong] unknown unit",
        "",
    ]


def alerts_of(cohort):
    engine = Engine(load_models("example"))
    return [alert for batch in cohort.events() for alert in engine.apply(batch).alerts]


def test_the_extract_of_a_ward_archived_as_hl7_raises_the_wards_own_alerts(tmp_path):
    ward = simulate(6, 12, seed=1, end=at(0), episodes_per_bed_day=2)
    files = {}
    for message_id, raw in (to_hl7(event) for batch in ward.events() for event in batch):
        files.setdefault(message_id[0], []).append(raw)
    (tmp_path / "archive").mkdir()
    for name, messages in files.items():
        (tmp_path / "archive" / name).write_bytes(b"\n".join(messages))

    assert run("extract", tmp_path / "archive", "--out", tmp_path / "cohort").exit_code == 0
    assert alerts_of(read_cohort(tmp_path / "cohort")) == alerts_of(ward) != []


def test_extract_and_codes_read_raw_topics_merged_by_time(broker, tmp_path):
    by_bed = [pressure(minute, 70 + minute, patient="", bed="ICU^^1") for minute in range(1, 9)]
    producer = clients.producer(broker.settings)
    for number, text in enumerate([adt("A01", 0, "FAKE-1", "ICU^^1"), oru(obx("K9", 4)), *by_bed]):
        producer.produce(broker.topics.hl7, text, partition=(number + 1) % 2)
    assert producer.flush(30) == 0
    source = f"kafka://{broker.address}", "--raw-topic", broker.topics.hl7

    broker.run("extract", *source, "--out", tmp_path / "cohort")
    readings = read_cohort(tmp_path / "cohort").map.sort("time").select("patient_id", "map")
    assert readings.rows() == [("FAKE-1", 70 + minute) for minute in range(1, 9)]
    assert "K9" in broker.run("codes", source[0]).stdout


def test_an_extract_with_no_events_says_so_and_writes_nothing(saved, tmp_path):
    with pytest.raises(InputError, match="no events"):
        run("extract", saved("a.hl7", "not a message"), "--out", tmp_path / "cohort")
    assert [path.name for path in tmp_path.iterdir()] == ["a.hl7"]


def test_an_extract_has_the_sex_that_admissions_or_the_census_give(saved, tmp_path):
    census = saved("census.csv", "patient_id,unit,bed,sex", "B,ICU,2,male")
    admit = adt("A01", 0, "A", born="19600101|F")
    path = saved("a.hl7", admit, pressure(1, patient="", bed="ICU^^2"), pressure(2, patient="C"))
    run("extract", path, "--census", census, "--out", tmp_path / "cohort")
    stays = read_cohort(tmp_path / "cohort").stays
    assert dict(stays.select("patient_id", "sex").iter_rows()) == {"A": "F", "B": "M", "C": None}
