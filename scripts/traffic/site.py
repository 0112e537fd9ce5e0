"""What one run of a proxy is given: manifests, and what a requests file says."""

import re
import shlex
from dataclasses import dataclass, field

from traffic.certificates import Certificate, issue
from traffic.client import Request
from traffic.objects import Object


@dataclass
class Site:
    objects: list[Object]
    certificates: list[Certificate] = field(default_factory=list)
    auth_servers: list[tuple[str, int]] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)


def read_site(objects: list[Object], requests: str) -> Site:
    site = Site(objects)
    for line in requests.splitlines():
        match shlex.split(line, comments=True):
            case []:
                pass
            case ["secret", secret, *hosts]:
                site.certificates.append(issue(secret, *hosts))
            case ["auth", address]:
                host, _, port = address.partition(":")
                site.auth_servers.append((host, int(port or 80)))
            case [method, url, *words]:
                site.requests.append(read_request(method, url, words))
            case _:
                raise SystemExit(f"not a request: {line}")
    return site


def read_request(method: str, url: str, words: list[str]) -> Request:
    request = Request(method, url)
    arrow = words.index("->") if "->" in words else len(words)
    for word in words[:arrow]:
        match re.split("([:=])", word, maxsplit=1):
            case [name, ":", value]:
                request.headers[name] = value
            case ["from", "=", address]:
                request.source = address
            case ["client", "=", secret]:
                request.client = secret
            case ["sni", "=", name]:
                request.server_name = name
            case ["body", "=", size]:
                request.body = int(size)
            case ["burst", "=", count]:
                request.burst = int(count)
            case _:
                raise SystemExit(f"{url}: {word} is neither a header nor an option")
    if wanted := words[arrow + 1 :]:
        request.wanted = {"status": wanted[0]} | dict(pair.split("=", 1) for pair in wanted[1:])
    return request
