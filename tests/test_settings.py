import pytest

from streams.cli.configuration import GROUPS, configured
from streams.cli.training_options import tuning_from
from streams.engine.policy import Policy
from streams.errors import InputError


@pytest.fixture
def config(tmp_path):
    def write(text):
        (tmp_path / "site.toml").write_text(text)
        return tmp_path / "site.toml"

    return write


def test_flags_outrank_variables_which_outrank_the_file(config, monkeypatch):
    file = config("quiet_minutes = 1\nclear_minutes = 1\nlow_minutes = 1")
    monkeypatch.setenv("ICU_STREAMS_QUIET_MINUTES", "2")
    monkeypatch.setenv("ICU_STREAMS_CLEAR_MINUTES", "2")
    monkeypatch.setenv("ICU_STREAMS_UNITS", "MICU, SICU")
    policy = configured(Policy, file, quiet_minutes=3, clear_minutes=None)
    assert (policy.quiet_minutes, policy.clear_minutes, policy.low_minutes) == (3, 2, 1)
    assert policy.units == ("MICU", "SICU")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("quiet_minute = 5", "Did you mean `quiet_minutes`"),
        ("quiet_minutes = -5", "quiet_minutes"),
        ("quiet_minutes: 5", "line 1"),
    ],
)
def test_a_slip_in_the_file_is_named(config, text, message):
    with pytest.raises(InputError, match=message):
        configured(Policy, config(text))


def test_no_two_groups_share_a_name():
    names = [name for group in GROUPS for name in group.__struct_fields__]
    assert len(names) == len(set(names))


def test_set_overrides_the_files_tuning(config):
    file = config("[tuning.code_blue]\na = 1\nb = 1")
    tuning = tuning_from(["code_blue.a=[2, 3]", "hypotension.c=word"], file)
    assert tuning == {"code_blue": {"a": [2, 3], "b": 1}, "hypotension": {"c": "word"}}
