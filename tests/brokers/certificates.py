"""A throwaway certificate authority, with a broker's and a client's certificate."""

import secrets
import shutil
import subprocess

from tests.brokers.jars import UnavailableError


class Certificates:
    def __init__(self, folder):
        if not shutil.which("openssl"):
            raise UnavailableError("the TLS tests need `openssl`, which is not on the PATH")
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.key_password = secrets.token_hex(8)
        self.ca, _ = self._make("ca", "keyUsage=critical,keyCertSign", "-nodes")
        signed = ("-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE")
        self.client, self.client_key = self._make(
            "client",
            "extendedKeyUsage=clientAuth",
            *signed,
            "-passout",
            f"pass:{self.key_password}",
        )
        certificate, key = self._make("broker", "subjectAltName=IP:127.0.0.1", *signed, "-nodes")
        self.broker_keystore = folder / "keystore.pem"
        self.broker_keystore.write_text(key.read_text() + certificate.read_text())

    def _make(self, name, extension, *options):
        command = (
            f"openssl req -x509 -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 "
            f"-subj /CN={name} -out {name}.pem -keyout {name}.key -addext {extension}"
        )
        subprocess.run(
            [*command.split(), *options], cwd=self.folder, check=True, capture_output=True
        )
        return self.folder / f"{name}.pem", self.folder / f"{name}.key"
