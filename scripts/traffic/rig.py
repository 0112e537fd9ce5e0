"""What surrounds every proxy: a folder, the network and the backends."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from traffic.backends import Backends
from traffic.network import AUTH_ADDRESS, POD_ADDRESS, PROXY_ADDRESS, Network
from traffic.objects import Object, key_of
from traffic.site import Site


class Rig:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.network = Network(folder)
        self.backends = Backends(folder)

    def prepare(self, site: Site) -> None:
        for request in site.requests:
            self.network.add_address(request.source)
        names = {host: AUTH_ADDRESS for host, _ in site.auth_servers}
        for service in (obj for obj in site.objects if obj["kind"] == "Service" and "externalName" in obj["spec"]):
            names.setdefault(service["spec"]["externalName"].removesuffix("."), POD_ADDRESS)
            for port in service["spec"].get("ports", []):
                self.backends.start_external(dialled(port), f"{key_of(service)}:{port['port']}")
        # A login may be asked at one of the site's own hosts.
        routes = (obj for obj in site.objects if obj["kind"] == "HTTPRoute")
        own = {host: PROXY_ADDRESS for route in routes for host in route["spec"].get("hostnames", []) if host[0] != "*"}
        self.network.name(own | names)
        for _, port in site.auth_servers:
            self.backends.start_auth_server(port)
        self.backends.present(site.certificates)


def dialled(port: Object) -> int:
    """The port at an ExternalName's target."""
    target = port.get("targetPort")
    return int(target if isinstance(target, int) else port["port"])


@contextmanager
def open_rig() -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as folder:
        yield Rig(Path(folder))


@contextmanager
def running(command: list[str], environment: dict[str, str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("w") as sink, subprocess.Popen(command, env=environment, stdout=sink, stderr=sink) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(is_ready: Callable[[], bool], process: subprocess.Popen[bytes], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and process.poll() is None:
        if is_ready():
            return True
        time.sleep(0.05)
    return False
