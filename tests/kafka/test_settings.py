import pytest
from rich.pretty import pretty_repr

from streams.errors import InputError
from streams.kafka import clients
from streams.kafka.settings import KafkaSettings
from streams.settings import resolve

SASL = {"broker": "127.0.0.1:1", "sasl_mechanism": "PLAIN", "sasl_username": "nurse"}


def test_secrets_are_in_no_representation():
    settings = KafkaSettings(**SASL, sasl_password="hunter2", tls_key_password="hunter3")
    credentials = clients.faust_options(settings)
    for text in (repr(settings), str(settings), pretty_repr(settings), repr(credentials)):
        assert "nurse" in text
        assert "hunter" not in text


def test_a_secret_comes_from_a_variable_or_a_file_without_its_line_ending(tmp_path, monkeypatch):
    (tmp_path / "password").write_bytes(b" two words\r\n")
    from_file = KafkaSettings(**SASL, sasl_password_file=str(tmp_path / "password"))
    assert clients.client_config(from_file)["sasl.password"] == " two words"
    monkeypatch.setenv("ICU_STREAMS_SASL_PASSWORD", "0123")
    assert clients.client_config(resolve(KafkaSettings, SASL, {}))["sasl.password"] == "0123"


@pytest.mark.parametrize(("tls", "protocol"), [(None, "SASL_SSL"), (False, "SASL_PLAINTEXT")])
def test_a_password_goes_in_the_clear_only_when_tls_is_turned_off_by_name(tls, protocol):
    settings = KafkaSettings(**SASL, sasl_password="x", tls=tls)
    assert clients.client_config(settings)["security.protocol"] == protocol
    assert clients.faust_options(settings)["broker_credentials"].protocol.value == protocol


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "No broker is set"),
        ({"broker": "kafka"}, "must be HOST:PORT"),
        ({"broker": "kafka:99999"}, "must be HOST:PORT"),
        ({"broker": "nurse:hunter2@kafka:9092"}, "takes no password"),
        ({"topic_prefix": "icu ward"}, "topic_prefix"),
        (SASL, "needs all three"),
        (SASL | {"sasl_password": "hunter2", "sasl_password_file": "f"}, "not both"),
        (SASL | {"sasl_password_file": "hunter2"}, "`sasl_password_file` cannot be read"),
        ({"tls_cert_file": "c.pem"}, "needs both"),
        ({"tls": False, "tls_ca_file": "ca.pem"}, "`tls` is false"),
        ({"broker": "127.0.0.1:1", "tls_ca_file": __file__}, "`tls_ca_file` is not"),
    ],
)
def test_settings_that_cannot_work_are_refused_by_name_and_quote_no_secret(values, message):
    with pytest.raises(InputError, match=message) as refusal:
        clients.client_config(resolve(KafkaSettings, values, {}))
    assert "hunter2" not in str(refusal.value)


def test_several_brokers_may_be_given_with_spaces_or_a_scheme():
    settings = KafkaSettings(broker="kafka://one:9092, [::1]:9093")
    assert settings.addresses == ["one:9092", "[::1]:9093"]
