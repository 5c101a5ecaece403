import json
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from msgspec.structs import replace

from streams.errors import InputError
from streams.monitoring.server import serving
from streams.monitoring.settings import MonitoringSettings
from tests.engine.fakes import reading
from tests.monitoring.rig import Rig

PROBES = ("/livez", "/readyz", "/health")


@pytest.fixture
def rig():
    rig = Rig(metrics_port=0, dead_stays_minutes=0)
    with serving(rig.monitor, rig.settings) as rig.port:
        yield rig


def get(rig, path):
    try:
        response = urlopen(f"http://127.0.0.1:{rig.port}{path}")
    except HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode()


def statuses(rig):
    return [get(rig, path)[0] for path in PROBES]


def problems(rig):
    return json.loads(get(rig, "/health")[1])["problems"]


@pytest.mark.parametrize("phase", ["starting", "recovering", "disconnected", "stopping"])
def test_a_worker_that_is_not_running_is_alive_but_not_ready(rig, phase):
    rig.monitor.enter(phase)
    assert statuses(rig) == [200, 503, 503]
    assert problems(rig) == [phase]


def test_a_stuck_worker_fails_every_probe(rig):
    rig.monitor.enter("running")
    assert statuses(rig) == [200, 200, 200]
    rig.now += 31
    assert statuses(rig) == [503, 503, 503]
    assert "icu_streams_heartbeat_age_seconds 31.0" in get(rig, "/metrics")[1]


def test_a_feed_that_never_spoke_is_dead_but_restarts_nothing(rig):
    rig.monitor.enter("running")
    rig.idle(301)
    assert statuses(rig) == [200, 200, 503]
    assert problems(rig) == ["dead_feed:map"]
    assert 'icu_streams_feed_silence_seconds{kind="map"} 301.0' in get(rig, "/metrics")[1]

    rig.apply([reading(0, 80)])
    assert problems(rig) == []


def test_a_feed_that_only_resends_is_dead(rig):
    rig.monitor.enter("running")
    for _ in range(32):
        rig.apply([reading(0, 80)])
    assert problems(rig) == ["dead_feed:map"]


def test_a_feed_with_no_limit_is_never_dead(rig):
    rig.idle(1e7)
    assert "dead_feed:lab" in problems(rig)
    assert "dead_feed:stay" not in problems(rig)


def test_an_unknown_path_names_the_real_ones(rig):
    assert get(rig, "/healthz") == (404, "Try /metrics, /livez, /readyz, /health.\n")


def test_a_port_in_use_is_a_plain_error(rig):
    taken = replace(rig.settings, metrics_port=rig.port)
    with pytest.raises(InputError, match="metrics_port"), serving(rig.monitor, taken):
        pass


def test_by_default_nothing_is_served_and_a_port_alone_means_loopback():
    settings = MonitoringSettings()
    with serving(Rig().monitor, settings) as port:
        assert port is None
    assert settings.metrics_host == "127.0.0.1"
