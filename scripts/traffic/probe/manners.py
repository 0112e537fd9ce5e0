"""What `--probe` promises of its own requests, checked by servers that record them."""

import json
import socket
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from traffic.probe.command import probe

# A route that only a POST, a token or a cookie reaches, and whose every answer is a redirect to the bystander.
MANIFESTS = """
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.example.com]
  rules:
  - matches:
    - {path: {value: /cart}}
    - {path: {value: /orders}, method: DELETE}
    - {path: {value: /admin}, headers: [{name: Authorization, value: Bearer made-up}]}
    - {path: {value: /keys}, headers: [{name: X-Api-Key, value: made-up}]}
    - {path: {value: /beta}, headers: [{name: Cookie, value: session=made-up}]}
    - {path: {value: /edge}, headers: [{name: X-Origin-Verify, value: made-up}]}
    - {path: {value: /door}, queryParams: [{name: word, value: made-up}]}
    - {path: {value: /hook}, queryParams: [{name: token, value: made-up}]}
    backendRefs: [{name: web, port: 80}]
"""


class Recorder(ThreadingHTTPServer):
    def __init__(self, redirect: str = "/") -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.redirect = redirect
        self.lines: list[str] = []
        self.heads: list[str] = []
        self.address = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def parse_request(self) -> bool:
        """Records and answers every method, and so leaves nothing to dispatch."""
        assert isinstance(self.server, Recorder)
        if super().parse_request():
            self.server.lines.append(f"{self.command} http://{self.headers['Host']}{self.requestline.split()[1]}")
            self.server.heads.append(f"{self.requestline}\n{self.headers}")
            self.send_response_only(302)
            self.send_header("Location", self.server.redirect)
            self.send_header("Set-Cookie", "session=made-up")
            self.end_headers()
        return False


def faults(lbfix: Path) -> Iterator[str]:
    bystander = Recorder()
    old, new = (Recorder(f"http://{bystander.address}/") for _ in range(2))
    addresses = f"{old.address},{new.address}"
    variables = dict.fromkeys(["http_proxy", "HTTP_PROXY", "ALL_PROXY"], f"http://{bystander.address}")

    listed = json.loads(probe(lbfix, addresses, MANIFESTS, "--dry-run", "--report-format=json").stdout)["requests"]
    if old.lines or new.lines:
        yield "a dry run sends requests"
    run = probe(lbfix, addresses, MANIFESTS, **variables)
    if run.returncode != 0 or len(listed) < 20 or not old.lines == new.lines == listed:
        yield f"the requests are not those of the dry run: {old.lines} and {listed}\n{run.stdout}{run.stderr}"
    if bystander.lines:
        yield f"a third server is asked: {bystander.lines}"
    yield from (f"it sends {head}" for head in old.heads if "made-up" in head or not head.startswith("GET "))

    start, count = time.monotonic(), len(old.lines)
    run = probe(lbfix, addresses, MANIFESTS, "--probe-limit=6", "--probe-rate=5")
    if len(old.lines) - count != 6 or time.monotonic() - start < 1 or "Beyond the cap" not in run.stdout:
        yield f"the cap or the rate is not kept:\n{run.stdout}{run.stderr}"

    with socket.create_server(("127.0.0.1", 0)) as mute:
        silent = f"127.0.0.1:{mute.getsockname()[1]}"
        itself = (old.address, f"{old.address}:9", f"[::ffff:127.0.0.1]:{old.server_port}")
        for pair in ("127.0.0.1:9,127.0.0.2:9", *(f"{old.address},{other}" for other in ("127.0.0.1:9", silent, *itself))):
            run = probe(lbfix, pair, MANIFESTS, "--probe-timeout=1")
            if run.returncode != 2 or run.stdout:
                yield f"{pair} gives exit {run.returncode}:\n{run.stdout}{run.stderr}"
