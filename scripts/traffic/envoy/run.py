"""Runs Envoy on a site."""

import json
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from traffic.cluster import Cluster, Refused
from traffic.crds import EXPERIMENTAL
from traffic.envoy.clusters import socket_address
from traffic.envoy.config import Translator
from traffic.envoy.fields import ENVOY_GROUP, Unmodelled
from traffic.envoy.store import Store, oldest_first
from traffic.envoy.values import extension
from traffic.limits import breaches
from traffic.network import AUTH_ADDRESS, POD_ADDRESS, PROXY_ADDRESS
from traffic.objects import GATEWAY_GROUP, Object, group_of, key_of, make, namespace_of, title
from traffic.rig import Rig, dialled, running, wait_until
from traffic.site import Site

TOOLS = os.environ.get("LBFIX_TOOLS") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lbfix-tools")
ENVOY = Path(TOOLS, "envoy/bin/envoy")
SERVICE_NAME = re.compile(r"([-\w]+)\.([-\w]+)\.svc(\.cluster\.local\.?)?")
# Envoy opens this one last.
READY = {
    "address": socket_address(PROXY_ADDRESS, 19001),
    "filter_chains": [{"filters": [extension("ready", "filters.network.echo.v3.Echo")]}],
}


class Unserved(Exception):
    """Behind Envoy Gateway, Envoy would refuse the listener or the route table instead, and keep what it had."""


def refusals(cluster: Cluster | None, objects: list[Object]) -> Iterator[str]:
    """By a strict dry run, if there is an API server."""
    seen = set()
    for obj in (obj for obj in objects if group_of(obj) in (GATEWAY_GROUP, ENVOY_GROUP)):
        faults = ["it is there twice"] * (title(obj) in seen)
        seen.add(title(obj))
        if not cluster:
            faults += breaches(obj)
        elif obj["kind"] not in EXPERIMENTAL and (group_of(obj) == GATEWAY_GROUP or has_envoy_crds(cluster)):
            try:
                cluster.apply(make("v1", "Namespace", namespace_of(obj)))
                cluster.apply(obj, is_dry=True)
            except Refused as error:
                faults.append(str(error))
        yield from (f"{title(obj)}: {fault}" for fault in faults)


def has_envoy_crds(cluster: Cluster) -> bool:
    return cluster.serves(make(f"{ENVOY_GROUP}/v1alpha1", "SecurityPolicy", "any"))


def service_of(host: str) -> str | None:
    """NAMESPACE/NAME, from its name in the cluster's DNS."""
    parts = SERVICE_NAME.fullmatch(host)
    return f"{parts[2]}/{parts[1]}" if parts else None


def store_of(site: Site) -> Store:
    """With the Secrets and the authentication servers' Services that a cluster would have."""
    added = [obj for certificate in site.certificates for obj in certificate.objects()]
    for host, port in site.auth_servers:
        if service := service_of(host):
            namespace, name = service.split("/")
            added.append(make("v1", "Service", name, namespace, spec={"ports": [{"port": port}]}))
    return Store(oldest_first(list({title(obj): obj for obj in added + site.objects}.values())))


def resolve(rig: Rig, site: Site, store: Store, host: str, port: int) -> tuple[str, int] | None:
    name = service_of(host) or host.removesuffix(".")
    if any((service_of(each) or each, number) == (name, port) for each, number in site.auth_servers):
        return AUTH_ADDRESS, port
    for service in store.all("Service"):
        ports = service["spec"].get("ports", [])
        target = service["spec"].get("externalName", "").removesuffix(".")
        if target and name == (service_of(target) or target):
            listed = [each["port"] for each in ports if dialled(each) == port]
            if listed or all(each["port"] != port for each in ports):
                return POD_ADDRESS, rig.backends.port(f"{key_of(service)}:{[*listed, port][0]}")
        elif not target and name == key_of(service) and any(each["port"] == port for each in ports):
            return POD_ADDRESS, rig.backends.port(f"{name}:{port}")
    return None


def is_ready() -> bool:
    try:
        with socket.create_connection((PROXY_ADDRESS, 19001), timeout=5) as connection:
            connection.sendall(b"?")
            return connection.recv(1) == b"?"
    except OSError:
        return False


@contextmanager
def serve(rig: Rig, site: Site) -> Iterator[list[str]]:
    """Yields what Envoy Gateway would report in the objects' statuses, or pass over."""
    rig.prepare(site)
    store = store_of(site)
    try:
        translator = Translator(store, partial(resolve, rig, site, store))
        bootstrap = translator.bootstrap(PROXY_ADDRESS)
    except Unmodelled as error:
        raise Unserved(str(error)) from error
    bootstrap["static_resources"]["listeners"].append(READY)
    config, log = rig.folder / "envoy.json", rig.folder / "envoy.log"
    config.write_text(json.dumps(bootstrap))
    # One worker, so that weights and limits count as they would over many requests.
    command = [str(ENVOY), "--config-path", str(config), "--concurrency", "1", "--disable-hot-restart"]
    with running([*command, "--log-level", "critical", "--log-format", ""], {}, log) as process:
        if not wait_until(is_ready, process, 60):
            last = log.read_text().strip().splitlines()[-1:]
            raise Unserved(f"Envoy refuses its configuration: {''.join(last)[-600:]}")
        yield list(dict.fromkeys(translator.notes))
