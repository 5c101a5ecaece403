"""The outside programs that check the deployment files."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def need(*probes):
    """The words that start the first program whose probe, such as `promtool --version`, works."""
    for probe in probes:
        words = probe.split()
        if shutil.which(words[0]) and run(*words).returncode == 0:
            return words[:-1]
    reason = f"this needs `{'` or `'.join(probes)}` to work"
    if os.environ.get("REQUIRE_DEPLOY_TOOLS") == "1":
        pytest.fail(f"REQUIRE_DEPLOY_TOOLS=1, but {reason}", pytrace=False)
    pytest.skip(reason)


def run(*words):
    return subprocess.run(words, cwd=ROOT, capture_output=True, text=True)


def passes(*words):
    done = run(*words)
    assert done.returncode == 0, done.stdout + done.stderr
