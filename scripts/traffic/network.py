"""The namespace's own network: addresses on its loopback device, and the names that resolve."""

import fcntl
import os
import socket
import struct
import subprocess
from pathlib import Path

PROXY_ADDRESS = "127.0.0.1"
POD_ADDRESS = "192.0.2.1"  # The API server refuses endpoints in 127.0.0.0/8.
AUTH_ADDRESS = "192.0.2.2"
BALANCERS = "10.255.0.0/24"  # Traefik believes their X-Forwarded-For.
BALANCER_ADDRESS = "10.255.0.5"
PORTS = {"http": 80, "https": 443}

# From linux/sockios.h and linux/if.h. conda-forge has no `ip`.
SIOCSIFFLAGS = 0x8914
SIOCSIFADDR = 0x8916
IFF_UP = 1


def configure(request: int, device: str, value: bytes) -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, request, struct.pack("16s24s", device.encode(), value))


class Network:
    def __init__(self, folder: Path) -> None:
        if os.getpid() != 1:
            raise SystemExit("this changes the network, so start it through scripts/traffic/isolate")
        configure(SIOCSIFFLAGS, "lo", struct.pack("H", IFF_UP))
        self.addresses = {PROXY_ADDRESS}
        self.add_address(POD_ADDRESS)
        self.add_address(AUTH_ADDRESS)
        self.hosts = folder / "hosts"
        self.name({})
        subprocess.run(["mount", "--bind", self.hosts, "/etc/hosts"], check=True)

    def add_address(self, address: str) -> None:
        if address not in self.addresses:
            self.addresses.add(address)
            value = struct.pack("HH4s", socket.AF_INET, 0, socket.inet_aton(address))
            configure(SIOCSIFADDR, f"lo:{len(self.addresses)}", value)

    def name(self, addresses: dict[str, str]) -> None:
        lines = [f"{address} {name}\n" for name, address in ({"localhost": "127.0.0.1"} | addresses).items()]
        self.hosts.write_text("".join(lines))
