"""Self-signed certificates, those that they sign for clients, and the objects that hold them."""

import ssl
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from traffic.objects import Object, make


@dataclass(frozen=True)
class Certificate:
    secret: str  # NAMESPACE/NAME
    hosts: tuple[str, ...]
    key: str
    pem: str

    def covers(self, host: str) -> bool:
        return host in self.hosts or f"*.{host.partition('.')[2]}" in self.hosts

    def objects(self) -> list[Object]:
        """The Secret, and a ConfigMap of the same name for a BackendTLSPolicy to trust."""
        namespace, name = self.secret.split("/")
        data = {"tls.key": self.key, "tls.crt": self.pem, "ca.crt": self.pem}
        return [
            make("v1", "Secret", name, namespace, type="kubernetes.io/tls", stringData=data),
            make("v1", "ConfigMap", name, namespace, data={"ca.crt": self.pem}),
        ]


def create(subject: str, *options: str) -> tuple[str, str]:
    """A key and its certificate."""
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-keyout", "-", "-days", "2", "-subj", subject, *options]
    both = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    cut = both.index("-----BEGIN CERTIFICATE")
    return both[:cut], both[cut:]


@cache
def issue(secret: str, *hosts: str) -> Certificate:
    namespace, name = secret.split("/")
    names = ["-addext", "subjectAltName=DNS:" + ",DNS:".join(hosts)] if hosts else []
    return Certificate(secret, hosts, *create(f"/OU={namespace}/O={name}", *names))


def present_as_client(context: ssl.SSLContext, authority: Certificate) -> None:
    """Gives the context a certificate for CN=alice."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "pair.pem"
        file.write_text(authority.key + authority.pem)
        uses = ["-addext", "basicConstraints=CA:FALSE", "-addext", "extendedKeyUsage=clientAuth"]
        file.write_text("".join(create("/CN=alice", "-CA", str(file), "-CAkey", str(file), *uses)))
        context.load_cert_chain(file)


def fallback() -> Certificate:
    """What a server presents when it has nothing for the name. Nobody trusts it."""
    return issue("sandbox/fallback", "fallback.invalid")


def secret_of(served: bytes | None, certificates: list[Certificate]) -> str:
    return next((each.secret for each in certificates if ssl.PEM_cert_to_DER_cert(each.pem) == served), "default")
