"""Sends one request to the proxy, and describes the answer."""

import json
import socket
import ssl
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from http.client import HTTPConnection, HTTPException
from urllib.parse import urljoin, urlsplit

from h2.exceptions import H2Error

from traffic import grpc
from traffic.certificates import Certificate, issue, present_as_client, secret_of
from traffic.network import PORTS, PROXY_ADDRESS

Answer = dict[str, str]

PATIENCE = 10  # Seconds, beyond those that the backend is asked to wait.
LONGEST_TEXT = 200


@cache
def unverified(protocol: str, authority: Certificate | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.set_alpn_protocols([protocol])
    if authority:
        present_as_client(context, authority)
    return context


HTTP1 = unverified("http/1.1", None)


@dataclass
class Request:
    method: str
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    source: str = PROXY_ADDRESS
    body: int = 0
    burst: int = 1
    wanted: Answer = field(default_factory=dict)
    client: str = ""  # The Secret whose authority signed the client's certificate.
    server_name: str = ""  # For the handshake, if not the URL's host.

    @property
    def scheme(self) -> str:
        return urlsplit(self.url).scheme

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def path(self) -> str:
        return urlsplit(self.url).path

    @property
    def target(self) -> str:
        return self.url.split(urlsplit(self.url).netloc, 1)[1]

    def __str__(self) -> str:
        words = [self.method, self.url, *(f"{name}:{value}" for name, value in self.headers.items())]
        options = [("from", self.source, PROXY_ADDRESS), ("body", self.body, 0), ("burst", self.burst, 1)]
        options += [("client", self.client, ""), ("sni", self.server_name, "")]
        words += [f"{name}={value}" for name, value, default in options if value != default]
        return " ".join(f'"{word}"' if " " in word else word for word in words)


class Client:
    """Keeps connections open between requests, since handshakes would take most of the time."""

    def __init__(self, certificates: list[Certificate]) -> None:
        self.certificates = certificates
        self.idle: dict[tuple[str, ...], socket.socket] = {}

    def ask(self, request: Request) -> Answer:
        if request.burst > 1:
            with ThreadPoolExecutor(request.burst) as pool:
                answers = list(pool.map(lambda _: Client(self.certificates).send(request), range(request.burst)))
            passed = sum("backend" in answer for answer in answers)
            return max(answers, key=lambda answer: answer["status"]) | {"passed": str(passed)}
        answer = self.send(request)
        if "split" in request.wanted:
            draws = (replace(request, headers=request.headers | {"X-Draw": str(draw)}) for draw in range(100))
            shares = Counter(self.send(each).get("backend", "none") for each in draws)
            answer["split"] = ",".join(f"{backend}@{round(count, -1)}" for backend, count in sorted(shares.items()))
        return answer

    def send(self, request: Request) -> Answer:
        key = (request.scheme, urlsplit(request.url).netloc, request.source, request.client, request.server_name)
        can_share = request.method == "GET" and not request.body
        answer: Answer = {}
        try:
            connection = (self.idle.pop(key, None) if can_share else None) or connect(request, self.authority(request))
            connection.settimeout(PATIENCE + float(request.headers.get("X-Hold", 0)))
            if isinstance(connection, ssl.SSLSocket):
                answer["cert"] = secret_of(connection.getpeercert(binary_form=True), self.certificates)
            status, headers, text = exchange(request, connection)
        except ssl.SSLError:  # Of whichever subclass.
            return {"status": "SSLError"}
        except (OSError, HTTPException, H2Error) as error:
            return {"status": type(error).__name__}
        if can_share and headers.get("connection") != "close":
            self.idle[key] = connection
        else:
            connection.close()
        if "location" in headers:
            answer["location"] = as_a_browser_reads(request.url, headers.pop("location"))
        if 0 < len(text) <= LONGEST_TEXT and not text.startswith("<html>"):
            answer["text"] = text.replace("\n", "\\n")
        if "set-cookie" in headers:
            answer["cookie"] = headers["set-cookie"].partition("=")[0]
        echoed: Answer = json.loads(headers.pop("x-echo", "{}"))
        return {"status": str(status)} | echoed | answer | {f"got.{name}": value for name, value in headers.items()}

    def authority(self, request: Request) -> Certificate | None:
        """A Secret that the site lacks is an authority that nobody trusts."""
        if not request.client:
            return None
        return next((each for each in self.certificates if each.secret == request.client), None) or issue(request.client)


def connect(request: Request, authority: Certificate | None) -> socket.socket:
    address = (PROXY_ADDRESS, urlsplit(request.url).port or PORTS[request.scheme])
    connection = socket.create_connection(address, timeout=PATIENCE, source_address=(request.source, 0))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    if request.scheme == "http":
        return connection
    context = unverified("h2" if request.method == "GRPC" else "http/1.1", authority)
    return context.wrap_socket(connection, server_hostname=request.server_name or request.host)


def exchange(request: Request, connection: socket.socket) -> tuple[int, dict[str, str], str]:
    headers = {"Host": urlsplit(request.url).netloc} | request.headers
    if request.method == "GRPC":
        return *grpc.call(connection, request.scheme, request.target, headers), ""
    client = HTTPConnection(request.host)
    client.sock = connection
    # A proxy that refuses a body may answer and hang up before it has read it.
    with suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
        client.request(request.method, request.target, bytes(request.body) or None, headers)
    response = client.getresponse()
    body = b""
    with suppress(ConnectionResetError):
        body = response.read()
    got = {name.lower(): ", ".join(response.headers.get_all(name, [])) for name in response.headers}
    return response.status, got, body.decode(errors="replace")


def as_a_browser_reads(base: str, location: str) -> str:
    """Absolute, without a default port, and never with an empty path."""
    url = urlsplit(location if "://" in location else urljoin(base, location))
    return url._replace(netloc=url.netloc.removesuffix(f":{PORTS.get(url.scheme)}"), path=url.path or "/").geturl()


def describe(answer: Answer, more: tuple[str, ...] = ()) -> str:
    """The status and the main facts, with these other keys."""
    main = ("backend", "path", "location", "cert", "split", "passed")
    return " ".join(
        [answer["status"], *(f"{key}={answer[key]}" for key in answer if key in main + more and key != "status")]
    )
