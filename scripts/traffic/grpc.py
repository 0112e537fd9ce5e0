"""As much HTTP/2 as it takes to see where a gRPC call goes."""

import socket
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import DataReceived, Event, RequestReceived, ResponseReceived, StreamEnded

EMPTY_MESSAGE = bytes(5)


def start(client_side: bool) -> H2Connection:
    peer = H2Connection(H2Configuration(client_side, header_encoding="utf-8"))
    peer.initiate_connection()
    return peer


def events(peer: H2Connection, connection: socket.socket) -> Iterator[Event]:
    connection.sendall(peer.data_to_send())
    while data := connection.recv(65536):
        yield from peer.receive_data(data)
        connection.sendall(peer.data_to_send())


def text(headers: Any) -> dict[str, str]:
    return {str(name): str(value) for name, value in headers}


def call(connection: socket.socket, scheme: str, path: str, headers: dict[str, str]) -> tuple[int, dict[str, str]]:
    sent = {name.lower(): value for name, value in headers.items()}
    control = {":method": "POST", ":scheme": scheme, ":authority": sent.pop("host"), ":path": path}
    peer = start(client_side=True)
    peer.send_headers(1, list((control | {"content-type": "application/grpc", "te": "trailers"} | sent).items()))
    peer.send_data(1, EMPTY_MESSAGE, end_stream=True)
    for event in events(peer, connection):
        if isinstance(event, ResponseReceived):
            got = text(event.headers)
            return int(got.pop(":status")), got
    raise ConnectionResetError


def serve(reply: Callable[[str, dict[str, str], int], tuple[int, dict[str, str]]], connection: socket.socket) -> None:
    peer = start(client_side=False)
    requests: dict[int, dict[str, str]] = {}
    sizes: Counter[int] = Counter()
    for event in events(peer, connection):
        if isinstance(event, RequestReceived):
            requests[event.stream_id] = text(event.headers)
        elif isinstance(event, DataReceived):
            sizes[event.stream_id] += len(event.data)
            peer.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        elif isinstance(event, StreamEnded):
            request = requests.pop(event.stream_id)
            sent = {"host": request.get(":authority", "")}
            sent |= {name: value for name, value in request.items() if not name.startswith(":")}
            status, headers = reply(request[":path"], sent, sizes[event.stream_id])
            peer.send_headers(event.stream_id, [(":status", str(status)), *headers.items()], end_stream=True)
