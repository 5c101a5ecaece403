import hl7 as reference
import pytest

from streams.cohorts.folder import read_cohort
from streams.cohorts.simulation import simulate
from streams.engine.engine import Engine
from streams.events import Alarm, Lab, Pressure, Stay
from streams.feeds.hl7_writer import to_hl7
from streams.feeds.intake import Intake
from streams.feeds.site import Site
from streams.models import load_models
from tests.feeds.messages import at, events_of, only

ODD = "FAKE|^~\\&é"


@pytest.mark.parametrize(
    "event",
    [
        Pressure(ODD, at(0.0123), 65.25, 0, None, "cuff"),
        Pressure("A", at(0), -1e-07),
        Alarm("A", at(0), "TEMP_HIGH", 39.1, "medium"),
        Alarm("A", at(0), "NIBP_SYS_LOW"),
        Alarm("A", at(0), "VTACH", 180, "crisis"),
        Alarm("A", at(0), "LEADS_OFF", technical=True),
        *(Alarm("A", at(0), name, 1) for name in (ODD, "HIGH", "ICP_HIGH", "LEADS_OFF", "HR")),
        Lab("A", at(0), "wbc", 3.5, "10*3/uL", "L", at(-90), "corrected"),
        Lab("A", at(0), "ph", status="withdrawn"),
        *(Lab("A", at(0), name, 1, "a^b") for name in (ODD, "LN:2085-9")),
        Stay("A", at(0), "admit", ODD, "7", "V1", 17.5),
        Stay("A", at(0), "merge", into=ODD),
        *(Stay("A", at(0), action) for action in ("transfer", "suspend", "resume", "discharge")),
    ],
    ids=str,
)
def test_an_event_is_read_back_as_it_was_written(event):
    message_id, raw = to_hl7(event)
    assert only(raw) == event
    assert str(reference.parse(raw.decode()).segment("MSH")[10]) == message_id


def alerts_of(events):
    return Engine(load_models("example")).apply(events).alerts


def test_a_ward_sent_as_hl7_in_partitions_gives_the_same_events_and_alerts():
    ward = simulate(6, 12, seed=1, end=at(0), episodes_per_bed_day=2)
    events = [event for batch in ward.events() for event in batch]
    intake = Intake(Site())
    by_id = sorted(map(to_hl7, events))  # no order at all, as when keyed by message id
    parsed = sorted((intake.parse(raw) for _, raw in by_id), key=lambda message: message.order)
    read_back = [event for message in parsed for event in intake.apply(message).events]

    assert sorted(map(repr, read_back)) == sorted(map(repr, events))
    alerts = sorted(alerts_of(events), key=lambda alert: alert.id)
    assert sorted(alerts_of(read_back), key=lambda alert: alert.id) == alerts
    assert "raised" in {alert.state for alert in alerts}


def test_real_patients_alarms_and_labs_survive_the_round_trip(real_data):
    cohort = read_cohort(real_data / "eicu-demo")
    some = cohort.only(cohort.stays["patient_id"].head(25))
    events = [event for batch in some.events() for event in batch]
    assert events_of(*(to_hl7(event)[1] for event in events)) == events
