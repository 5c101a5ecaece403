import gzip
import json

import pytest

from streams.errors import InputError
from streams.feeds.archive import files_in, merge_files
from streams.feeds.intake import Intake
from streams.feeds.refusals import MAX_BYTES
from streams.feeds.site import Site
from tests.feeds.messages import at, observation, pressure

COUNT = 700  # enough to cross several blocks
HL7 = [pressure(minute, minute) for minute in range(COUNT)]
FHIR = [observation("8478-0", n, effectiveDateTime=at(n).isoformat()) for n in range(COUNT)]


def fates(*paths):
    intake = Intake(Site())
    results = [intake.apply(one.message) for one in merge_files(files_in(paths), intake.parse)]
    return [r.events[0].map if r.events else r.refusals[0].cause for r in results]


@pytest.mark.parametrize(
    "text",
    [
        "\r".join(HL7),
        "\n".join(HL7),
        "".join(HL7),
        "\ufeff" + "\r\n\r\n".join(HL7).replace("\rP", "\r\nP"),
        "\n\n".join(HL7).replace("\r", "\n"),
        "".join(f"\x0b{message}\r\x1c\r" for message in HL7),
        "\r".join(["FHS|^~\\&", "BHS|^~\\&", *HL7[:9], "BTS|9", "BHS|^~\\&", *HL7[9:], "FTS|2"]),
        "\n".join(json.dumps({"hl7_raw": message}) for message in HL7),
        "\r\n".join(map(json.dumps, FHIR)),
        "\n".join(json.dumps(one | {"category": [{}, {}]}, indent=0) for one in FHIR),
    ],
    ids=range(10),
)
def test_each_layout_of_a_file_gives_every_message(tmp_path, text):
    (tmp_path / "feed.gz").write_bytes(gzip.compress(text.encode()))
    assert fates(tmp_path / "feed.gz") == list(range(COUNT))


def test_files_in_folders_are_merged_by_time(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    for start, name in enumerate(["z.hl7", "old/b.hl7", "a.hl7"]):
        (tmp_path / name).write_text("\n".join(HL7[start:60:3]))
    assert fates(tmp_path) == list(range(60))


def test_a_message_from_next_year_does_not_hold_up_its_file(tmp_path):
    (tmp_path / "a").write_text("\n".join([pressure(525_600, -1), *HL7[0:60:2]]))
    (tmp_path / "b").write_text("\n".join(HL7[1:60:2]))
    assert fates(tmp_path)[20:] == list(range(19, 60))


def test_an_oversized_or_cut_message_costs_no_other(tmp_path):
    (tmp_path / "a").write_text("\n".join([HL7[0], HL7[1] + "x" * 2 * MAX_BYTES, HL7[2]]))
    (tmp_path / "b").write_text("\n".join([json.dumps(FHIR[0])[:25], json.dumps(FHIR[1])]))
    assert fates(tmp_path / "a") == [0, "too_large", 2]
    assert fates(tmp_path / "b") == ["malformed", 1]


def test_an_empty_file_is_refused_and_a_broken_one_is_named(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "cut.gz").write_bytes(gzip.compress(HL7[0].encode())[:-12])
    assert fates(tmp_path / "empty") == ["unknown_format"]
    for name in ("cut.gz", "absent"):
        with pytest.raises(InputError, match=name):
            fates(tmp_path / name)
