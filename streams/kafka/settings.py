"""Where Kafka is and how to sign in: one set of settings for every client in the product."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from streams.errors import InputError
from streams.settings import variable_name

SECRETS = ("sasl_password", "tls_key_password")


class KafkaSettings(Struct, frozen=True):
    """Kafka and its security."""

    broker: Annotated[
        str | None, Meta(description="`HOST:PORT`, or several with commas between. Required.")
    ] = None
    topic_prefix: Annotated[
        str,
        Meta(
            pattern=r"^[A-Za-z0-9][\w.-]{0,199}$", description="Topics are `PREFIX.map` and so on."
        ),
    ] = "icu"
    tls: Annotated[
        bool | None, Meta(description="Use TLS. Unset: on with any other TLS or SASL setting.")
    ] = None
    tls_ca_file: Annotated[
        str | None, Meta(description="PEM certificates to trust, in place of the system's.")
    ] = None
    tls_cert_file: Annotated[
        str | None, Meta(description="This client's PEM certificate, for mutual TLS.")
    ] = None
    tls_key_file: Annotated[str | None, Meta(description="That certificate's PEM key.")] = None
    tls_key_password: Annotated[
        str | None, Meta(description="The key's password, if it has one. A secret.")
    ] = None
    tls_key_password_file: Annotated[
        str | None, Meta(description="A file that holds the key's password.")
    ] = None
    sasl_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None,
        Meta(description="How to sign in with a name and password."),
    ] = None
    sasl_username: Annotated[str | None, Meta(description="The name to sign in with.")] = None
    sasl_password: Annotated[str | None, Meta(description="Its password. A secret.")] = None
    sasl_password_file: Annotated[
        str | None, Meta(description="A file that holds that password.")
    ] = None

    def __post_init__(self) -> None:
        sasl = (
            self.sasl_mechanism,
            self.sasl_username,
            self.sasl_password or self.sasl_password_file,
        )
        if any(sasl) and not all(sasl):
            raise InputError(
                "SASL needs all three of `sasl_mechanism`, `sasl_username`, and `sasl_password` "
                "or `sasl_password_file`."
            )
        if bool(self.tls_cert_file) != bool(self.tls_key_file):
            raise InputError("Mutual TLS needs both `tls_cert_file` and `tls_key_file`.")
        if self.tls is False and (self.tls_ca_file or self.tls_cert_file):
            raise InputError("`tls` is false, but TLS files are set. Remove one or the other.")
        for name in SECRETS:
            if getattr(self, name) and getattr(self, f"{name}_file"):
                raise InputError(f"Set `{name}` or `{name}_file`, not both.")

    @property
    def addresses(self) -> list[str]:
        """Each broker as `HOST:PORT`. There is no default: patients' data goes nowhere unasked."""
        if not self.broker:
            raise InputError(
                f"No broker is set. Give --broker HOST:PORT, or set {variable_name('broker')}."
            )
        addresses = [part.strip().removeprefix("kafka://") for part in self.broker.split(",")]
        for address in addresses:
            if "@" in address:
                raise InputError("A broker's address takes no password. Use the SASL settings.")
            host, _, port = address.rpartition(":")
            if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
                raise InputError(f"The broker's address must be HOST:PORT, not {address!r}.")
        return addresses

    @property
    def encrypted(self) -> bool:
        """Whether TLS is used. A password travels in the clear only if `tls` is set to false."""
        if self.tls is None:
            return bool(self.tls_ca_file or self.tls_cert_file or self.sasl_mechanism)
        return self.tls

    def secret(self, name: str) -> str | None:
        """One of `SECRETS`, from its setting or from its file."""
        path: str | None = getattr(self, f"{name}_file")
        if not path:
            value: str | None = getattr(self, name)
            return value
        try:
            return Path(path).read_text(encoding="utf-8-sig").rstrip("\r\n")
        except OSError as error:
            raise InputError(f"`{name}_file` cannot be read: {error.strerror}.") from None
        except UnicodeError:
            raise InputError(f"`{name}_file` is not UTF-8 text.") from None

    def __rich_repr__(self) -> Iterator[tuple[str, object]]:  # type: ignore[override]
        for name in self.__struct_fields__:
            if (value := getattr(self, name)) is not None:
                yield name, "***" if name in SECRETS else value

    def __repr__(self) -> str:
        return f"KafkaSettings({', '.join(f'{k}={v!r}' for k, v in self.__rich_repr__())})"
