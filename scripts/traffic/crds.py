"""The CRDs that Traefik watches: stand-ins, or Gateway API's own from a folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from traffic.objects import GATEWAY_GROUP, TRAEFIK_GROUP, Object, make, parse

TRAEFIK_KINDS = (
    "IngressRoute",
    "IngressRouteTCP",
    "IngressRouteUDP",
    "Middleware",
    "MiddlewareTCP",
    "ServersTransport",
    "ServersTransportTCP",
    "TLSOption",
    "TLSStore",
    "TraefikService",
)


def definitions(folder: Path | None) -> list[Object]:
    traefik = [stand_in(TRAEFIK_GROUP, ["v1alpha1"], kind, f"{kind.lower()}s", node()) for kind in TRAEFIK_KINDS]
    if not folder:
        return traefik + list(gateway_stand_ins())
    objects = [obj for path in sorted(folder.glob("*.yaml")) for obj in parse(path.read_text())]
    real = [obj for obj in objects if obj["kind"] == "CustomResourceDefinition"]
    if not real:
        raise SystemExit(f"no CRDs in {folder}")
    return traefik + real


def gateway_stand_ins() -> Iterator[Object]:
    """Open schemas that hold only the defaults on which Traefik relies."""
    allowed = node({}, namespaces=node({}, **{"from": text("Same")}), kinds=many(node(group=text(GATEWAY_GROUP))))
    listener = node(allowedRoutes=allowed, tls=node(mode=text("Terminate"), certificateRefs=references("", "Secret")))
    match = node(path=node({}, type=text("PathPrefix"), value=text("/")))
    grpc_match = node(method=node(type=text("Exact")), headers=many(node(type=text("Exact"))))
    for kind, plural, spec in [
        ("GatewayClass", "gatewayclasses", node()),
        ("Gateway", "gateways", node(listeners=many(listener))),
        ("HTTPRoute", "httproutes", route(matches=many(match, default=[{}]))),
        ("GRPCRoute", "grpcroutes", route(matches=many(grpc_match))),
        ("TLSRoute", "tlsroutes", route()),
        ("ReferenceGrant", "referencegrants", node()),
        ("BackendTLSPolicy", "backendtlspolicies", node()),
    ]:
        yield stand_in(GATEWAY_GROUP, ["v1", "v1beta1"], kind, plural, spec)


def stand_in(group: str, versions: list[str], kind: str, plural: str, spec: Object) -> Object:
    version = {"served": True, "subresources": {"status": {}}, "schema": {"openAPIV3Schema": node(spec=spec)}}
    crd = make("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}")
    crd["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, a stand-in for tests"}
    crd["spec"] = {
        "group": group,
        "scope": "Cluster" if kind == "GatewayClass" else "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [version | {"name": name, "storage": name == versions[0]} for name in versions],
    }
    return crd


def node(default: Any = None, **fields: Object) -> Object:
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True, "properties": fields}
    return schema if default is None else schema | {"default": default}


def many(item: Object, **more: Any) -> Object:
    return {"type": "array", "items": item, **more}


def text(default: str) -> Object:
    return {"type": "string", "default": default}


def references(group: str, kind: str) -> Object:
    return many(node(group=text(group), kind=text(kind)))


def route(**rule: Object) -> Object:
    rules = many(node(backendRefs=references("", "Service"), **rule))
    return node(parentRefs=references(GATEWAY_GROUP, "Gateway"), rules=rules)
