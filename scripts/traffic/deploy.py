"""Puts a site into the cluster, with what a real cluster would have around it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from traffic.backends import Backends
from traffic.cluster import Cluster, Refused
from traffic.crds import EXPERIMENTAL
from traffic.network import POD_ADDRESS
from traffic.objects import GATEWAY_GROUP, TRAEFIK_GROUP, Object, group_of, key_of, make, namespace_of, title


@dataclass
class Deployment:
    applied: dict[str, Object] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)


def surroundings(objects: list[Object], ingress_controller: str, backends: Backends) -> list[Object]:
    """Namespaces, classes and endpoints, where the objects lack them."""
    added = []
    for obj in objects:
        added.append(make("v1", "Namespace", namespace_of(obj)))
        spec = obj.get("spec") or {}
        if obj["kind"] == "Service" and "externalName" not in spec:
            added.append(endpoints(obj, backends))
        elif obj["kind"] == "Gateway" and (name := spec.get("gatewayClassName")):
            controller = {"controllerName": "traefik.io/gateway-controller"}
            added.append(make(f"{GATEWAY_GROUP}/v1", "GatewayClass", name, spec=controller))
        elif obj["kind"] == "Ingress" and (name := spec.get("ingressClassName")):
            added.append(make("networking.k8s.io/v1", "IngressClass", name, spec={"controller": ingress_controller}))
    given = set(map(title, objects))
    return list({title(obj): obj for obj in added if title(obj) not in given}.values())


def endpoints(service: Object, backends: Backends) -> Object:
    name = service["metadata"]["name"]
    found = make("discovery.k8s.io/v1", "EndpointSlice", f"{name}-echo", namespace_of(service), addressType="IPv4")
    found["metadata"]["labels"] = {"kubernetes.io/service-name": name}
    found["endpoints"] = [{"addresses": [POD_ADDRESS], "conditions": {"ready": True, "serving": True}}]
    found["ports"] = [
        {"name": port.get("name", ""), "port": backends.port(f"{key_of(service)}:{port['port']}")}
        for port in service["spec"].get("ports", [])
    ]
    return found


@contextmanager
def deployed(cluster: Cluster, objects: list[Object]) -> Iterator[Deployment]:
    deployment = Deployment()
    with ExitStack() as cleanup:
        for obj in sorted(objects, key=lambda obj: obj["kind"] != "Namespace"):
            is_needed = group_of(obj) in (GATEWAY_GROUP, TRAEFIK_GROUP) and obj["kind"] not in EXPERIMENTAL
            if not cluster.serves(obj) and not is_needed:
                deployment.skipped.append(title(obj))
                continue
            try:
                if title(obj) in deployment.applied:
                    raise Refused("it is there twice")
                cluster.apply(obj)
            except Refused as error:
                deployment.refusals.append(f"{title(obj)}: {error}")
                continue
            deployment.applied[title(obj)] = obj
            if obj["kind"] != "Namespace":  # No controller would finish its deletion.
                cleanup.callback(cluster.call, "DELETE", cluster.path(obj))
        yield deployment


def conditions(status: Any) -> Iterator[str]:
    """Every condition in a status, at any depth."""
    if isinstance(status, dict) and {"type", "status", "reason"} <= status.keys():
        is_true = status["status"] == "True"
        yield status["type"] if is_true else f"{status['type']}={status['status']}({status['reason']})"
    elif isinstance(status, dict | list):
        for child in status.values() if isinstance(status, dict) else status:
            yield from conditions(child)
