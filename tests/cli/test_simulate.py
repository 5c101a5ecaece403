from datetime import UTC, datetime

from typer.testing import CliRunner

from streams.cli.main import build_app
from streams.cohorts.folder import read_cohort
from streams.cohorts.simulation import simulate

END = datetime(2025, 3, 1, tzinfo=UTC)


def test_a_ward_written_as_hl7_extracts_to_the_same_events(tmp_path):
    app, archive, cohort = build_app(("simulate", "extract")), tmp_path / "hl7", tmp_path / "cohort"
    for command in (
        ["simulate", "--beds", 2, "--hours", 8, "--end", END, "--format", "hl7", "--out", archive],
        ["extract", archive / "messages.hl7", "--out", cohort],
    ):
        CliRunner().invoke(app, [*map(str, command)], catch_exceptions=False)
    ward, extracted = simulate(2, 8, end=END), read_cohort(cohort)
    columns = ["patient_id", "time", "alarm"]
    assert ward.alarms.height > 0
    assert extracted.alarms[columns].sort(columns).equals(ward.alarms[columns].sort(columns))
    assert extracted.labs.height == ward.labs.height
