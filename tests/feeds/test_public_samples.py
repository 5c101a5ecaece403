"""Messages from other people's systems, read in place."""

import hl7 as reference
import pytest

from streams.events import Alarm, Pressure
from streams.feeds import hl7
from tests.feeds.messages import causes, read

# Every mean arterial pressure and physiological alarm in the samples, by the start of the name.
EXPECTED = {
    "icu_mii-exa-icu-muv-art": (90, "arterial"),
    "r4_observation-example-map": (60, "arterial"),
    "ge_b1x5": (93, "arterial"),
    "ihe_episodic": (80, "cuff"),
    "ihe_philips": (90, "cuff"),
    "ipf_pcd01_valid-pcd01-Max": (100, "cuff"),
    "ipf_pcd01_valid-pcd01-request.": (100, "cuff"),
    "ipf_pcd01_valid-pcd01-request2": (92, "arterial"),
    "ipf_wan_valid-bp": (100, "cuff"),
    "ipfcamel": (100, "cuff"),
    "loinc_in": (120, "arterial"),
    "philips_mdil": (91, "arterial"),
    "welchallyn": (102.3, "cuff"),
    "ge_mural": (None, "MDC:MDCX_EVT_ALERT_ADVISORY"),
    "ihe_mindray": (88, "SPO2_LOW"),
    "mindray_egateway_vtach_start": (155, "VTACH"),
}
REFUSED = {"mindray_n_": "unknown_bed", "r4_observation-example-mbp": "bad_time"}


@pytest.fixture
def samples(real_data):
    found = sorted((real_data / "messages").glob("*/*"))
    assert len(found) == 73
    return found


def listed(table, path):
    return [value for start, value in table.items() if path.name.startswith(start)]


def test_each_sample_gives_its_pressure_alarm_or_refusal_and_no_other(samples):
    for path in samples:
        result = read(path.read_bytes(), timezone="UTC")
        found = [(e.map, e.source) for e in result.events if isinstance(e, Pressure)]
        found += [(e.value, e.alarm) for e in result.events if type(e) is Alarm and not e.technical]
        assert (found, causes(result)) == (listed(EXPECTED, path), listed(REFUSED, path)), path.name


def test_every_field_of_the_samples_agrees_with_the_hl7_package(samples):
    for path in (path for path in samples if path.suffix == ".hl7"):
        text = path.read_text("utf-8-sig")  # this makes every ending LF; the package needs CR
        theirs = reference.parse("\r".join(filter(None, text.split("\n"))))
        ours = hl7.segments(hl7.decode(path.read_bytes(), "utf-8"))
        for segment, expected in zip(ours, theirs, strict=True):
            assert hl7.fields(segment)[: len(expected)] == list(map(str, expected)), path.name
