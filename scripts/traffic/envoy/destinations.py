"""Where a backendRef leads, and how it is spoken to (gatewayapi/route.go, backend.go and backendtlspolicy.go)."""

import re

from traffic.envoy.model import Destination
from traffic.envoy.store import Invalid, Store
from traffic.objects import Object, key_of, namespace_of, title

HTTP2 = ("kubernetes.io/h2c", "gateway.envoyproxy.io/h2c", "grpc")
SYSTEM_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"
# Two labels at least, and no address.
DOMAIN = re.compile(r"(?![\d.]+$)([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.|$))+")


def destination(store: Store, owner: Object, reference: Object) -> Destination:
    target = store.follow(owner, reference, "Service")
    match target["kind"]:
        case "Service":
            found = of_service(store, target, reference.get("port"))
        case "Backend":
            found = of_backend(store, target)
        case _:
            raise Invalid(f"{title(target)} is no backend")
    found.weight = reference.get("weight", 1)
    found.is_http2 |= owner["kind"] == "GRPCRoute"
    return found


def of_service(store: Store, service: Object, number: int | None) -> Destination:
    if service["spec"].get("type") == "ExternalName":
        raise Invalid(f"{title(service)} is an ExternalName")
    for port in service["spec"].get("ports", []):
        if port["port"] == number and port.get("protocol", "TCP") == "TCP":
            tls = verified_tls(store, service, port.get("name"))
            return Destination([(key_of(service), port["port"])], is_http2=port.get("appProtocol") in HTTP2, tls=tls)
    raise Invalid(f"{title(service)} has no port {number}")


def of_backend(store: Store, backend: Object) -> Destination:
    spec = backend["spec"]
    named = [(each["fqdn"]["hostname"], each["fqdn"]["port"]) for each in spec["endpoints"] if "fqdn" in each]
    numbered = [(each["ip"]["address"], each["ip"]["port"]) for each in spec["endpoints"] if "ip" in each]
    if not all("." in name and DOMAIN.fullmatch(name) for name, _ in named):
        raise Invalid(f"{title(backend)} has a name that is no domain")
    if any(address.startswith("127.") or address == "::1" for address, _ in numbered):
        raise Invalid(f"{title(backend)} has a loopback address")
    tls = verified_tls(store, backend, None)
    own = spec.get("tls")
    if own is not None and own.get("insecureSkipVerify"):
        tls = {key: value for key, value in ({"sni": own.get("sni")} | (tls or {})).items() if key == "sni" and value}
    elif own is not None and not tls:
        raise Invalid(f"{title(backend)} has TLS and nothing to verify it with")
    is_http2 = any(protocol in HTTP2 for protocol in spec.get("appProtocols", []))
    return Destination(named + numbered, is_http2=is_http2, is_named=bool(named), tls=tls)


def verified_tls(store: Store, target: Object, port_name: str | None) -> Object | None:
    policies = [
        policy
        for section in (port_name, None)
        for policy in store.all("BackendTLSPolicy")
        for each in policy["spec"]["targetRefs"]
        if (each["kind"], f"{namespace_of(policy)}/{each['name']}") == (target["kind"], key_of(target))
        and each.get("sectionName") == section
    ]
    if not policies:
        return None
    validation = policies[0]["spec"]["validation"]
    trusted = {"filename": SYSTEM_AUTHORITIES}
    if "wellKnownCACertificates" not in validation:
        trusted = {"inline_string": store.authorities(policies[0], validation["caCertificateRefs"])}
    context = {"validation_context": {"trusted_ca": trusted}}
    return {"sni": validation["hostname"], "auto_sni_san_validation": True, "common_tls_context": context}
