from tests.chaos.run import run_chaos

SHORT_RUN = [
    "kill -9 before state",
    "kill -9 before alerts",
    "kill -9 between waves",
    "join",
    "pause before state",
    "refused alerts",
    "slow broker",
    "leave",
    "broker restart",
    "wiped folder",
]


def test_a_short_run_of_faults_loses_and_contradicts_nothing(apache_server, tmp_path):
    report = run_chaos(apache_server, tmp_path, 1, SHORT_RUN, hl7=True)
    assert not report.harm, report
    assert report.alerts > 100
    assert report.repeats > 0
    assert report.depositions > 0
    assert report.compacted > 0


def test_storing_the_position_before_the_state_is_caught(apache_server, tmp_path):
    faults = ["kill -9 before state"] * 2
    report = run_chaos(apache_server, tmp_path, 1, faults, hl7=False, broken_order=True)
    assert report.harm.alerts_missing > 0
