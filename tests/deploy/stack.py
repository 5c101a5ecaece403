"""Run docker-compose.yml's services as plain processes, with its commands and settings.

What a container would give is swapped for its like on this machine: host names and ports become
free ports on loopback, and the images become the programs that are installed here.
"""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from urllib.parse import urlencode
from urllib.request import urlopen

import yaml

from tests.brokers.apache import free_ports
from tests.brokers.fixtures import CLI
from tests.deploy.programs import DEPLOY, ROOT

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
IMAGE_SETTINGS = dict(re.findall(r"(ICU_STREAMS_\w+)=(\S+)", (DEPLOY / "Dockerfile").read_text()))
PORTS = ("19092", "9092", "9093", "9464", "9090")


class Stack(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self._ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))

    def local(self, text):
        text = re.sub(rf"\b({'|'.join(PORTS)})\b", lambda port: str(self._ports[port[0]]), text)
        return re.sub(r"\b(kafka(?=:\d)|0\.0\.0\.0)|(?<=//)(?=:)", "127.0.0.1", text)

    def kafka_properties(self):
        """The image turns each KAFKA_* variable into a property."""
        properties = {
            name.removeprefix("KAFKA_").lower().replace("_", "."): self.local(value)
            for name, value in SERVICES["kafka"]["environment"].items()
        }
        return properties | {"log.dirs": self.folder / "kafka" / "data"}

    def environment(self, service):
        settings = IMAGE_SETTINGS | SERVICES[service]["environment"]
        return os.environ | {name: self.local(value) for name, value in settings.items()}

    def up(self, service, **variables):
        command = [*CLI, *SERVICES[service]["command"]]
        return self._start(service, command, self.environment(service) | variables)

    def healthy(self, service):
        kind, program, *arguments = map(self.local, SERVICES[service]["healthcheck"]["test"])
        assert (kind, program) == ("CMD", "python")
        return subprocess.run([sys.executable, *arguments], capture_output=True).returncode == 0

    def log(self, service):
        return (self.folder / f"{service}.log").read_text()

    def up_prometheus(self, program):
        """The real settings and rules, with their intervals and waits cut to seconds."""
        config = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())
        config["global"] = dict.fromkeys(config["global"], "1s")
        (job,) = config["scrape_configs"]
        (discovery,) = job.pop("dns_sd_configs")
        assert discovery["names"] == ["worker"]
        job["static_configs"] = [{"targets": [self.local(f"127.0.0.1:{discovery['port']}")]}]
        (self.folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        rules = (DEPLOY / "prometheus" / "rules.yml").read_text()
        (self.folder / "rules.yml").write_text(re.sub(r"\b(for|interval): 1m", r"\1: 2s", rules))
        address = self.local("--web.listen-address=127.0.0.1:9090")
        self._start("prometheus", [*program, "--config.file=prometheus.yml", address], None)

    def ask(self, path, **parameters):
        """Prometheus's answer, or None while it is starting."""
        url = self.local("http://127.0.0.1:9090/api/v1/") + f"{path}?{urlencode(parameters)}"
        try:
            with urlopen(url, timeout=30) as response:
                return json.load(response)["data"]
        except OSError as error:
            if getattr(error, "code", 503) != 503:
                raise AssertionError(f"Prometheus refused {parameters}") from error
            return None

    def numbers(self, query):
        answer = self.ask("query", query=query)
        values = [series["value"][1] for series in answer["result"]] if answer else []
        return [float(value) for value in values if value != "NaN"]

    def _start(self, name, command, env):
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(command, env=env, cwd=self.folder, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        return process
