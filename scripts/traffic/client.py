"""Sends one request to the proxy, and describes the answer."""

import json
import socket
import ssl
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from urllib.parse import urljoin, urlsplit

from h2.exceptions import H2Error

from traffic import grpc
from traffic.certificates import Certificate, secret_of
from traffic.network import PORTS, PROXY_ADDRESS

Answer = dict[str, str]


def unverified(protocol: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.set_alpn_protocols([protocol])
    return context


HTTP1 = unverified("http/1.1")
HTTP2 = unverified("h2")


@dataclass
class Request:
    method: str
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    source: str = PROXY_ADDRESS
    body: int = 0
    burst: int = 1
    wanted: Answer = field(default_factory=dict)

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
        words += [f"{name}={value}" for name, value, default in options if value != default]
        return " ".join(f'"{word}"' if " " in word else word for word in words)


def ask(request: Request, certificates: list[Certificate]) -> Answer:
    if request.burst > 1:
        with ThreadPoolExecutor(request.burst) as pool:
            answers = list(pool.map(lambda _: send(request, certificates), range(request.burst)))
        passed = sum("backend" in answer for answer in answers)
        return max(answers, key=lambda answer: answer["status"]) | {"passed": str(passed)}
    answer = send(request, certificates)
    if "split" in request.wanted:
        shares = Counter(send(request, certificates).get("backend", "none") for _ in range(100))
        answer["split"] = ",".join(f"{backend}@{round(count, -1)}" for backend, count in sorted(shares.items()))
    return answer


def send(request: Request, certificates: list[Certificate]) -> Answer:
    url = urlsplit(request.url)
    answer: Answer = {}
    try:
        connection = socket.create_connection((PROXY_ADDRESS, url.port or PORTS[url.scheme]), 10, (request.source, 0))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if url.scheme == "https":
            context = HTTP2 if request.method == "GRPC" else HTTP1
            connection = context.wrap_socket(connection, server_hostname=url.hostname)
            answer["cert"] = secret_of(connection.getpeercert(binary_form=True), certificates)
        with connection:
            status, headers = exchange(request, connection)
    except (OSError, HTTPException, H2Error) as error:
        return {"status": type(error).__name__}
    if "location" in headers:
        answer["location"] = as_a_browser_reads(request.url, headers.pop("location"))
    echoed: Answer = json.loads(headers.pop("x-echo", "{}"))
    return {"status": str(status)} | echoed | answer | {f"got.{name}": value for name, value in headers.items()}


def exchange(request: Request, connection: socket.socket) -> tuple[int, dict[str, str]]:
    headers = {"Host": urlsplit(request.url).netloc} | request.headers
    if request.method == "GRPC":
        return grpc.call(connection, request.scheme, request.target, headers)
    with closing(HTTPConnection(request.host)) as client:
        client.sock = connection
        # A proxy that refuses a body may answer and hang up before it has read it.
        with suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
            client.request(request.method, request.target, bytes(request.body) or None, headers)
        response = client.getresponse()
        return response.status, {name.lower(): value for name, value in response.getheaders()}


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
