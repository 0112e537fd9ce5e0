"""Self-signed certificates, and the objects that hold them."""

import ssl
import subprocess
from dataclasses import dataclass
from functools import cache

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


@cache
def issue(secret: str, *hosts: str) -> Certificate:
    namespace, name = secret.split("/")
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-keyout", "-", "-days", "2", "-subj", f"/OU={namespace}/O={name}"]
    command += ["-addext", "subjectAltName=DNS:" + ",DNS:".join(hosts)]
    both = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    cut = both.index("-----BEGIN CERTIFICATE")
    return Certificate(secret, hosts, both[:cut], both[cut:])


def fallback() -> Certificate:
    """What a server presents when it has nothing for the name. Nobody trusts it."""
    return issue("sandbox/fallback", "fallback.invalid")


def secret_of(served: bytes | None, certificates: list[Certificate]) -> str:
    return next((each.secret for each in certificates if ssl.PEM_cert_to_DER_cert(each.pem) == served), "default")
