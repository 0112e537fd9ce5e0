"""Runs lbfix, and checks what needs no traffic."""

import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from traffic.nginx.ingress import HOSTLESS
from traffic.objects import Object, parse, title

BLOCKED = "route-blocked"


class Failed(Exception):
    pass


@dataclass
class Conversion:
    text: str
    objects: list[Object]
    findings: list[Object]

    def about(self, host: str) -> list[Object]:
        return [finding for finding in self.findings if host in finding["hosts"]]

    def is_blocked(self, host: str) -> bool:
        return any(finding["code"] == BLOCKED for finding in self.about(host))


def convert(lbfix: Path, options: dict[str, str], text: str) -> Conversion:
    command = [str(lbfix), "--only", "gateway-api", "--report-format", "json", "--fail-on", "never"]
    for name, value in options.items():
        command += ["--set", f"gateway-api.{name}={value}"]
    run = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        raise Failed(f"lbfix exits with {run.returncode}: {run.stderr}")
    return Conversion(run.stdout, parse(run.stdout), json.loads(run.stderr)["findings"])


def routes_of_blocked_hosts(conversion: Conversion) -> Iterator[str]:
    gateways = [obj for obj in conversion.objects if obj["kind"] == "Gateway"]
    listeners = [listener for gateway in gateways for listener in gateway["spec"]["listeners"]]
    for route in (obj for obj in conversion.objects if obj["kind"].endswith("Route")):
        sections = [parent.get("sectionName") for parent in route["spec"]["parentRefs"]]
        attached = [listener for listener in listeners if None in sections or listener["name"] in sections]
        for host in route["spec"].get("hostnames") or {listener.get("hostname", HOSTLESS) for listener in attached}:
            if conversion.is_blocked(host):
                yield f"{title(route)} serves {host}, which is blocked"
