"""Which kinds of finding predict that a request, which reaches no backend, is now refused in another way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import ip_address, ip_network

from traffic.client import Answer, Request
from traffic.network import BALANCER_ADDRESS
from traffic.nginx.servers import Location, Server

REFUSALS = ("401", "403", "405", "413", "429", "500", "503")
# Under TLS 1.3 the client learns of it only when it reads.
FAILED_HANDSHAKES = ("SSLError", "ConnectionResetError")


def is_sign_in(answer: Answer) -> bool:
    return "rd=" in answer.get("location", "")


def is_refusal(answer: Answer) -> bool:
    return answer["status"] in REFUSALS or is_sign_in(answer)


def is_unserved(answer: Answer) -> bool:
    return answer["status"] in ("404", "ConnectionRefusedError") and "backend" not in answer


def takes(location: Location, server: Server, path: str) -> bool:
    if server.is_regex:
        return bool(re.match(location.path, path, re.IGNORECASE))
    return path == location.path if location.is_exact else path.startswith(location.path)


@dataclass
class Place:
    """Where nginx answered."""

    server: Server
    location: Location | None
    settings: dict[str, str]

    def refused(self, answer: Answer) -> bool:
        if answer["status"] == "400":
            return bool(self.server.client_check)
        if answer["status"] == "404":  # A snippet may hide a path.
            return not self.location or bool(self.location.backend and "backend" not in answer)
        return is_refusal(answer)

    def lists(self, path: str) -> bool:
        """A block list refuses before nginx has chosen a location."""
        if self.location:
            return bool(self.location.backend)
        return any(each.backend and takes(each, self.server, path) for each in self.server.locations)

    def has_login(self) -> bool:
        locations = [self.location] if self.location else self.server.locations
        is_general = "global-auth-url" in self.settings
        return is_general or any(each.ingress["auth-url"] or each.ingress["auth-type"] for each in locations)

    def has_login_server(self) -> bool:
        return "global-auth-url" in self.settings or bool(self.location and self.location.ingress["auth-url"])

    def is_shut_out(self, request: Request) -> bool:
        """By one of the controller's own lists."""
        is_forwarded = request.source == BALANCER_ADDRESS and self.settings.get("use-forwarded-headers") == "true"
        client = request.headers.get("X-Forwarded-For", request.source) if is_forwarded else request.source

        def is_in(name: str) -> bool:
            ranges = [each.strip() for each in self.settings.get(name, "").split(",") if each.strip()]
            return any(ip_address(client.split(",")[-1].strip()) in ip_network(each, strict=False) for each in ranges)

        is_denied = is_in("block-cidrs") or is_in("denylist-source-range")
        return is_denied or ("whitelist-source-range" in self.settings and not is_in("whitelist-source-range"))


def other_refusal(request: Request, place: Place, wanted: Answer, got: Answer, is_envoy: bool) -> Iterator[str]:
    """Any one of these kinds explains the difference."""
    if "backend" in got or "backend" in wanted:
        return
    if not place.refused(wanted):
        if "location" in wanted and got["status"] == "403" and place.is_shut_out(request):
            yield "guard-order"
        return
    location = place.location
    is_redirect = "location" in got
    if is_unserved(got) and not place.lists(request.path):
        yield "unlisted-path"
    if wanted["status"] == "413" and (is_redirect or is_refusal(got)):
        yield "body-limit"
    has_no_passwords = wanted["status"] == "503" and location and location.ingress["auth-type"]
    if has_no_passwords and (is_redirect or is_unserved(got) or got["status"] == "500"):
        yield "passwords"
    if (wanted["status"], got["status"]) == ("503", "429"):
        yield "limit"
    page = wanted.get("location", "").partition("?")[0]
    if page and (got["status"], got.get("location", "").partition("?")[0]) == (wanted["status"], page):
        yield "login"
    if wanted["status"] == got["status"] == "401" and is_sign_in(got) and place.has_login():
        yield "login"  # nginx kept the server's Location from the client.
    is_from_login = got["status"] in ("401", "500") or is_sign_in(got)
    if is_envoy and wanted["status"] in ("403", "404", "405") and is_from_login and place.has_login():
        yield "guard-order"
    has_passwords = wanted["status"] == "401" and location and location.ingress["auth-type"]
    if is_envoy and has_passwords and got["status"] in ("403", "500") and place.has_login_server():
        yield "guard-order"
    is_upgraded = request.scheme == "http" and got.get("location") == request.url.replace("http", "https", 1)
    if got["status"] != wanted["status"] and (is_refusal(got) or is_upgraded):
        yield "refusal-status"
