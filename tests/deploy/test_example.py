import subprocess
import sys

import msgspec

from streams.kafka.records import EPOCH_HEADER, STALE_HEADER
from tests.deploy.programs import ROOT
from tests.engine.fakes import trace
from tests.kafka.worker.harness import replayed, send


def test_the_example_prints_each_alert_once_and_pages_nobody_for_old_news(embedded):
    first, second, third, *_ = alerts = replayed(trace(0, [65, 50, *[40] * 10]))
    for alert, stale in ((first, "false"), (first, "false"), (second, "true"), (third, "false")):
        record = embedded.topics.alerts, alert.patient_id, msgspec.json.encode(alert)
        send(embedded, [record], headers={EPOCH_HEADER: "1", STALE_HEADER: stale})

    command = [sys.executable, ROOT / "examples" / "consume_alerts.py", embedded.address]
    with subprocess.Popen(command, env=embedded.env, stdout=subprocess.PIPE, text=True) as example:
        try:
            lines = [example.stdout.readline().split() for _ in range(3)]
        finally:
            example.kill()
    assert [line[0] for line in lines] == ["PAGE", "show", "PAGE"]
    assert [line[1] for line in lines] == [alert.id for alert in alerts[:3]]
