"""The CRDs of the API server: stand-ins, or Gateway API's and Envoy Gateway's own from folders."""

import argparse
import os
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
# Not in the standard channel of Gateway API 1.5.1.
EXPERIMENTAL = ("TCPRoute", "UDPRoute")


def add_options(parser: argparse.ArgumentParser) -> None:
    for option, variable, text in [
        ("--crds", "LBFIX_GATEWAY_CRDS", "Gateway API's CRDs; else ${}, else stand-ins"),
        ("--envoy-crds", "LBFIX_ENVOY_GATEWAY_CRDS", "Envoy Gateway's CRDs, to check objects against; else ${}"),
    ]:
        default = os.environ.get(variable) or None
        parser.add_argument(option, type=Path, metavar="FOLDER", default=default, help=text.format(variable))


def definitions(folder: Path | None) -> list[Object]:
    traefik = [stand_in(TRAEFIK_GROUP, ["v1alpha1"], kind, f"{kind.lower()}s", node()) for kind in TRAEFIK_KINDS]
    return traefik + (read(folder) if folder else list(gateway_stand_ins()))


def read(folder: Path) -> list[Object]:
    objects = [obj for path in sorted(folder.glob("*.yaml")) for obj in parse(path.read_text())]
    real = [obj for obj in objects if obj["kind"] == "CustomResourceDefinition"]
    if not real:
        raise SystemExit(f"no CRDs in {folder}")
    return real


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
