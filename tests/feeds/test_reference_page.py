from pathlib import Path

from streams.feeds import nomenclature as terms
from streams.feeds.hl7_movements import TRIGGERS
from streams.feeds.lab_tests import LAB_TESTS
from streams.feeds.refusals import SKIPS
from streams.feeds.site import Site


def test_the_reference_page_names_every_setting_code_and_reason():
    page = (Path(__file__).parents[2] / "docs" / "feeds.md").read_text("utf-8")
    events = terms.EVENTS.keys() - {terms.HIGH, terms.LOW, terms.HEARTBEAT}
    names = [*Site.__struct_fields__, *SKIPS, *LAB_TESTS, *terms.VITALS, *events]
    codes = [*TRIGGERS, *(code for test in LAB_TESTS.values() for code in test.loinc.split())]
    assert [text for text in [*map("`{}`".format, names), *codes] if text not in page] == []
