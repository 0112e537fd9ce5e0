"""A Gateway's listeners, and the routes and hosts that each takes (gatewayapi/listener.go and helpers.go)."""

import ssl
import tempfile

from traffic.envoy.fields import Unmodelled
from traffic.envoy.model import Listener
from traffic.envoy.store import Invalid, Store, text_at
from traffic.objects import GATEWAY_GROUP, Object, key_of, namespace_of

KINDS = {
    "HTTP": ["HTTPRoute", "GRPCRoute"],
    "HTTPS": ["HTTPRoute", "GRPCRoute"],
    "TLS": ["TLSRoute"],
    "TCP": ["TCPRoute"],
}
FAMILY = {"HTTP": "HTTP", "HTTPS": "TLS", "TLS": "TLS", "TCP": "TCP"}


def listeners_of(store: Store, gateway: Object, notes: list[str]) -> list[Listener]:
    listeners = [Listener(gateway, spec) for spec in gateway["spec"]["listeners"] if spec["protocol"] != "UDP"]
    for listener in listeners:
        try:
            check_kinds(listener)
            listener.certificates = certificates(store, listener)
        except Invalid as error:
            listener.is_ready = False
            notes.append(f"listener {listener.name}: {error}")
    valid = [listener for listener in listeners if listener.is_ready]
    for listener in valid:
        if any(conflict(listener, other) for other in valid):
            listener.is_ready = False
            notes.append(f"listener {listener.name} conflicts with another")
    return listeners


def check_kinds(listener: Listener) -> None:
    for each in listener.spec.get("allowedRoutes", {}).get("kinds", []):
        if each.get("group", GATEWAY_GROUP) != GATEWAY_GROUP or each["kind"] not in KINDS[listener.protocol]:
            raise Invalid(f"it cannot take the kind {each['kind']}")


def certificates(store: Store, listener: Listener) -> list[tuple[str, str]]:
    tls = listener.spec.get("tls") or {}
    is_passed = tls.get("mode") == "Passthrough"
    if listener.protocol == "TLS" and not is_passed:
        raise Unmodelled(f"listener {listener.name}: the translator does not model TLS that ends before a TLSRoute")
    if listener.protocol != "HTTPS":
        return []
    references = tls.get("certificateRefs", [])
    if len(references) > 1:
        raise Unmodelled(f"listener {listener.name}: the translator does not model several certificates")
    if is_passed or not references:
        raise Invalid("it has no certificate")
    secret = store.follow(listener.gateway, references[0], "Secret")
    if secret.get("type") != "kubernetes.io/tls":
        raise Invalid(f"Secret {key_of(secret)} is not of the type kubernetes.io/tls")
    pair = text_at(secret, "tls.crt"), text_at(secret, "tls.key")
    if not belong_together(*pair):
        raise Invalid(f"Secret {key_of(secret)} holds no certificate with its key")
    return [pair]


def belong_together(certificate: str, key: str) -> bool:
    with tempfile.NamedTemporaryFile("w") as file:
        print(key, certificate, sep="\n", file=file, flush=True)
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(file.name)
        except ssl.SSLError:
            return False
    return True


def conflict(one: Listener, other: Listener) -> bool:
    if one is other or one.port != other.port:
        return False
    return FAMILY[one.protocol] != FAMILY[other.protocol] or one.hostname == other.hostname


def takes(store: Store, listener: Listener, route: Object, parent: Object) -> bool:
    if f"{parent.get('namespace', namespace_of(route))}/{parent['name']}" != key_of(listener.gateway):
        return False
    if parent.get("sectionName") not in (None, listener.spec["name"]) or parent.get("port") not in (
        None,
        listener.port,
    ):
        return False
    allowed = listener.spec.get("allowedRoutes") or {}
    kinds = [each["kind"] for each in allowed.get("kinds", [route])]
    if route["kind"] not in kinds or route["kind"] not in KINDS[listener.protocol]:
        return False
    match allowed.get("namespaces") or {}:
        case {"from": "All"}:
            return True
        case {"from": "Selector", "selector": selector}:
            return bool(selector.get("matchLabels", {}).items() <= store.labels_of(namespace_of(route)).items())
        case _:
            return namespace_of(route) == namespace_of(listener.gateway)


def covers(wildcard: str, host: str) -> bool:
    return wildcard.startswith("*") and host.endswith(wildcard[1:])


def hosts(route: Object, listener: Listener, siblings: list[Listener]) -> list[str]:
    """A name that another listener of the port has belongs to that one, even if it is not ready."""
    own = listener.hostname
    names = route["spec"].get("hostnames")
    if not names:
        return [own or "*"]
    found = {name for name in names if not own or name == own or covers(own, name)}
    found |= {own for name in names if covers(name, own)}
    taken = {other.hostname for other in siblings if other is not listener and other.port == listener.port}
    return sorted(found - taken)
