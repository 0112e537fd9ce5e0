"""The servers behind the proxy: an echo for each Service port, and a mock for external authentication."""

import json
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from threading import Thread
from typing import Any
from urllib.parse import quote, urlsplit

from traffic import grpc
from traffic.certificates import Certificate, fallback
from traffic.network import AUTH_ADDRESS, POD_ADDRESS

TLS_HANDSHAKE = b"\x16"
AUTH_STATUS = {"good": 200, "nameless": 200, "forbidden": 403, "broken": 500}
OAUTH2_PROXY = "/oauth2/auth"
AUTHELIA = ("/api/verify", "/api/authz/")
AUTHELIA_FOR_ENVOY = "/api/authz/ext-authz"
AUTHELIA_PORTAL = "https://login.example.io/"

# From a request's target, its headers in lower case and its body's size, to a status and headers.
Reply = Callable[[str, dict[str, str], int], tuple[int, dict[str, str]]]


def echo(backend: str, via: str, target: str, headers: dict[str, str], size: int) -> tuple[int, dict[str, str]]:
    if target.startswith((OAUTH2_PROXY, *AUTHELIA)):  # An authentication server may be reached as any Service is.
        return authenticate(target, headers, size)
    time.sleep(float(headers.get("x-hold", 0)))
    seen = {"backend": backend, "path": target, "via": via, "body": str(size)}
    seen |= {f"sent.{name}": value for name, value in headers.items()}
    name, _, value = headers.get("x-answer-with", "").partition("=")
    return 200, {"x-echo": json.dumps(seen)} | ({name.lower(): value} if name else {})


def authenticate(target: str, headers: dict[str, str], _size: int) -> tuple[int, dict[str, str]]:
    token = headers.get("authorization", "").removeprefix("Bearer ") or headers.get("cookie", "").removeprefix("session=")
    status = AUTH_STATUS.get(token, 401)
    granted = {"X-Role": "admin", "X-Seen-Host": headers.get("x-forwarded-host", "none")} if status == 200 else {}
    if token == "good":
        granted |= dict.fromkeys(("X-User", "X-Auth-Request-User", "Remote-User"), "alice")
    if target.startswith(AUTHELIA):
        return as_authelia(target, headers, status, granted)
    return 202 if status == 200 and target.startswith(OAUTH2_PROXY) else status, granted


def as_authelia(target: str, headers: dict[str, str], status: int, granted: dict[str, str]) -> tuple[int, dict[str, str]]:
    """Its rules let anyone see /public, nobody /private, and users the rest."""
    url = original_url(target, headers)
    if not url:
        return 400, {}
    if urlsplit(url).path.startswith("/public"):
        return 200, {}
    if urlsplit(url).path.startswith("/private"):
        return 403, {}
    if status != 401:
        return status, granted
    # nginx could not pass a redirect on.
    is_for_nginx = target in ("/api/verify", "/api/authz/auth-request")
    is_browser = any(kind in headers.get("accept", "") for kind in ("text/html", "*/*"))
    return 302 if is_browser and not is_for_nginx else 401, {"Location": f"{AUTHELIA_PORTAL}?rd={quote(url, safe='')}"}


def original_url(target: str, headers: dict[str, str]) -> str | None:
    """Each of Authelia's endpoints learns it in its own way."""
    scheme = headers.get("x-forwarded-proto")
    if target.startswith(AUTHELIA_FOR_ENVOY):
        # Its route ends in a wildcard, which gets the request's whole path.
        return f"{scheme}://{headers['host']}{target.removeprefix(AUTHELIA_FOR_ENVOY + '/')}" if scheme else None
    host = headers.get("x-forwarded-host")
    forwarded = f"{scheme}://{host}{headers.get('x-forwarded-uri', '/')}" if scheme and host else None
    match urlsplit(target).path:
        case "/api/authz/auth-request":
            return headers.get("x-original-url") if "x-original-method" in headers else None
        case "/api/authz/forward-auth":
            return forwarded if "x-forwarded-method" in headers else None
        case "/api/verify":
            return headers.get("x-original-url") or forwarded
        case _:
            return None


def serve_http1(reply: Reply, connection: socket.socket) -> None:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, format: str, *args: Any) -> None:
            pass

        def read_body(self) -> int:
            if self.headers.get("Transfer-Encoding") != "chunked":
                return len(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            total = 0
            while size := int(self.rfile.readline().strip() or b"0", 16):
                total += len(self.rfile.read(size))
                self.rfile.readline()
            self.rfile.readline()
            return total

        def do_GET(self) -> None:
            sent = {name.lower(): ", ".join(self.headers.get_all(name, [])) for name in self.headers}
            # Not self.path, which merges leading slashes.
            status, headers = reply(self.requestline.split()[1], sent, self.read_body())
            self.send_response(status)
            for name, value in (headers | {"Content-Length": "0"}).items():
                self.send_header(name, value)
            self.end_headers()

        do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_PROPFIND = do_GET

    server: Any = None  # The handler never looks at its server.
    Handler(connection, connection.getpeername(), server)


def listen(address: str, port: int, serve: Callable[[socket.socket], None]) -> int:
    """Serves until the process ends, and returns the port."""
    listener = socket.create_server((address, port), backlog=256)

    def serve_one(connection: socket.socket) -> None:
        with suppress(OSError), connection:  # A proxy may hang up at any time.
            serve(connection)

    def accept() -> None:
        while True:
            Thread(target=serve_one, args=(listener.accept()[0],), daemon=True).start()

    Thread(target=accept, daemon=True).start()
    return int(listener.getsockname()[1])


class Backends:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ports: dict[str, int] = {}
        self.auth_ports: set[int] = set()
        self.external: dict[int, str] = {}
        self.contexts: dict[Certificate, ssl.SSLContext] = {}
        self.tls = self.context(fallback())
        self.tls.sni_callback = self.choose_certificate

    def port(self, backend: str) -> int:
        """Where the echo for NAMESPACE/SERVICE:PORT listens."""
        if backend not in self.ports:
            self.ports[backend] = listen(POD_ADDRESS, 0, partial(self.serve_echo, backend))
        return self.ports[backend]

    def start_auth_server(self, port: int) -> None:
        if port not in self.auth_ports:
            self.auth_ports.add(listen(AUTH_ADDRESS, port, partial(serve_http1, authenticate)))

    def start_external(self, port: int, backend: str) -> None:
        """The echo for an ExternalName Service, which a proxy dials at the Service's own port."""
        if port not in self.external:
            listen(POD_ADDRESS, port, lambda connection: self.serve_echo(self.external[port], connection))
        self.external[port] = backend

    def present(self, certificates: list[Certificate]) -> None:
        self.contexts = {certificate: self.context(certificate) for certificate in certificates}

    def context(self, certificate: Certificate) -> ssl.SSLContext:
        file = self.folder / "backend.pem"
        file.write_text(certificate.key + certificate.pem)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        context.set_alpn_protocols(["h2", "http/1.1"])
        return context

    def choose_certificate(self, connection: Any, name: str | None, _context: Any) -> None:
        fitting = (context for certificate, context in self.contexts.items() if certificate.covers(name or ""))
        connection.context = next(fitting, self.tls)

    def serve_echo(self, backend: str, connection: socket.socket) -> None:
        """Speaks whatever the proxy speaks, and reports that as `via`."""
        start = connection.recv(3, socket.MSG_PEEK)
        if start.startswith(TLS_HANDSHAKE):
            with self.tls.wrap_socket(connection, server_side=True) as secured:
                serve = grpc.serve if secured.selected_alpn_protocol() == "h2" else serve_http1
                serve(partial(echo, backend, "https"), secured)
        elif start == b"PRI":
            grpc.serve(partial(echo, backend, "h2c"), connection)
        else:
            serve_http1(partial(echo, backend, "http"), connection)
