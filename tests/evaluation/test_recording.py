import msgspec
import pytest

from streams.engine.engine import Engine
from streams.errors import InputError
from streams.evaluation.recording import record
from streams.events import Alert, Score
from tests.engine.fakes import LevelModel, reading, story, trace


def lines(path, kind):
    return [msgspec.json.decode(line, type=kind) for line in path.read_bytes().splitlines()]


def test_each_score_and_alert_is_one_line_in_the_topics_format(tmp_path):
    record(Engine([LevelModel()]), [trace(0, [90, 80]), trace(2, [62])], tmp_path)
    assert [score.risk for score in lines(tmp_path / "scores.jsonl", Score)] == [0, 0.2, 0.56]
    assert story(lines(tmp_path / "alerts.jsonl", Alert)) == [(2, "raised", "threshold")]


def test_the_summary_accounts_for_every_event(tmp_path):
    events = [*trace(0, [90, 62]), reading(1, 62), reading(2, 300), reading(-400, 80)]
    assert str(record(Engine([LevelModel()]), [events], tmp_path, in_order=False)).splitlines() == [
        "5 events",
        "  2 applied",
        "  1 ignored: map, artefact",
        "  1 ignored: map, repeat",
        "  1 refused: too_late",
        "2 scores",
        "1 alerts",
        "  1 hypotension raised",
    ]


def test_a_run_that_fails_leaves_earlier_results_as_they_were(tmp_path):
    def broken():
        yield trace(0, [90])
        raise InputError("the broker went away")

    (tmp_path / "scores.jsonl").write_text("earlier")
    with pytest.raises(InputError):
        record(Engine([LevelModel()]), broken(), tmp_path)
    assert [(f.name, f.read_text()) for f in tmp_path.iterdir()] == [("scores.jsonl", "earlier")]


def test_a_file_is_refused_as_the_folder_for_results(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="is a file"):
        record(Engine([LevelModel()]), [], tmp_path / "notes")
