"""What can be checked of the deployment files without running them."""

import re
import tomllib

import kubernetes_validate
import pytest
import yaml

from streams.cli.configuration import GROUPS, configured
from streams.monitoring.metrics import PREFIX, Metrics
from tests.deploy.programs import DEPLOY, ROOT, need, passes

RULES = DEPLOY / "prometheus" / "rules.yml"
KUBERNETES = DEPLOY / "kubernetes"


def read(path):
    return yaml.safe_load(path.read_text())


def alert_rules():
    return [rule for group in read(RULES)["groups"] for rule in group["rules"] if "alert" in rule]


def test_promtool_accepts_the_scrape_settings_and_passes_the_rules_cases():
    promtool = need("promtool --version")
    passes(*promtool, "check", "config", RULES.with_name("prometheus.yml"))
    passes(*promtool, "test", "rules", RULES.with_name("rules.test.yml"))


@pytest.mark.parametrize("rule", alert_rules(), ids=lambda rule: rule["alert"])
def test_each_rule_has_a_runbook_entry_a_case_that_fires_and_one_that_does_not(rule):
    name = rule["alert"]
    assert rule["annotations"]["runbook"] == f"docs/runbook.md#{name.lower()}"
    assert f"\n## {name}\n" in (ROOT / "docs" / "runbook.md").read_text()
    tests = read(RULES.with_name("rules.test.yml"))["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    assert {bool(c["exp_alerts"]) for c in cases if c["alertname"] == name} == {True, False}


def test_rules_name_only_metrics_that_exist():
    named = set(re.findall(rf"(?<!:){PREFIX}\w+", RULES.read_text()))
    assert named
    assert named <= {metric.name for metric in Metrics().declared}


def test_compose_accepts_the_file():
    passes(*need("docker compose version", "docker-compose version"), "config", "--quiet")


def test_compose_pins_every_image_and_publishes_only_on_loopback():
    for service in read(ROOT / "docker-compose.yml")["services"].values():
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+$", service["image"])
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
        for volume in service.get("volumes", ()):
            assert not volume.startswith(".") or (ROOT / volume.partition(":")[0]).is_dir()


def test_kubernetes_manifests_match_the_strict_schemas():
    resources = read(KUBERNETES / "kustomization.yaml")["resources"]
    texts = [(KUBERNETES / name).read_text() for name in resources]
    manifests = [manifest for text in texts for manifest in yaml.safe_load_all(text)]
    assert manifests
    for manifest in manifests:
        kubernetes_validate.validate(manifest, "1.33", strict=True)


def test_the_kubernetes_settings_are_valid_with_their_comments_taken_up(tmp_path):
    config = tmp_path / "settings.toml"
    text = (KUBERNETES / "settings.toml").read_text()
    config.write_text(re.sub(r"(?m)^# (?=\w+ = )", "", text))
    kafka, *_ = (configured(group, config) for group in GROUPS)
    assert kafka.encrypted
    assert kafka.sasl_password is None


def test_the_kubernetes_image_is_this_release():
    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert read(KUBERNETES / "kustomization.yaml")["images"][0]["newTag"] == release
