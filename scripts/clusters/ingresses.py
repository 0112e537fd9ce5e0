"""What ingress-nginx serves in a cluster, and to whom."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from clusters.deployed import Cluster, Release
from clusters.manifests import Object, dig, key

PREFIX = "nginx.ingress.kubernetes.io/"
HOST = re.compile(r"(\*\.)?([a-z0-9-]+\.)+[a-z]+")
Backend = tuple[str, str, int | None]
Secret = tuple[str, str]


@dataclass
class Controller:
    config: Object = field(default_factory=dict)
    certificate: str | None = None
    default: bool = False


@dataclass
class Served:
    """One path of one host. It has no backend if it comes from the values of a chart that is not to be had."""

    host: str
    path: str
    exact: bool
    backend: Backend | None
    ingress_class: str
    annotations: dict[str, str]
    config: Object
    secrets: set[Secret]

    def ranges(self, *names: str) -> list[str]:
        """An annotation takes the place of the controller's list."""
        text = next(
            (source[name] for source in (self.annotations, self.config) for name in names if source.get(name)), ""
        )
        return [item.strip() for item in str(text).split(",") if item.strip()]

    @property
    def allowed(self) -> list[str]:
        return self.ranges("allowlist-source-range", "whitelist-source-range")

    @property
    def denied(self) -> list[str]:
        return self.ranges("denylist-source-range") + self.ranges("block-cidrs")

    @property
    def logins(self) -> set[str]:
        own = self.annotations
        has = {
            "password": own.get("auth-type"),
            "external login": own.get("auth-url")
            or (self.config.get("global-auth-url") and own.get("enable-global-auth") != "false"),
            "client certificate": own.get("auth-tls-secret") and own.get("auth-tls-verify-client", "on") == "on",
        }
        return {name for name, value in has.items() if value}


def controllers(cluster: Cluster) -> dict[str, Controller]:
    """By class. A controller is a release of the chart, or a workload with its ConfigMap."""
    found = {}
    for release in cluster.releases:
        if release.chart == "ingress-nginx":
            values = release.values.get("controller") or {}
            resource, certificate = (
                values.get("ingressClassResource") or {},
                dig(values, "extraArgs", "default-ssl-certificate"),
            )
            found[resource.get("name", "nginx")] = Controller(
                values.get("config") or {}, certificate, bool(resource.get("default"))
            )
    for workload in cluster.all("Deployment", "DaemonSet"):
        for container in dig(workload, "spec", "template", "spec", "containers") or []:
            words = [str(word).replace("$(POD_NAMESPACE)", key(workload)[1]) for word in container.get("args") or []]
            flags = dict(word.partition("=")[::2] for word in words)
            if "/nginx-ingress-controller" in flags:
                config = cluster.data("ConfigMap", *flags.get("--configmap", "").partition("/")[::2])
                classes = [
                    obj
                    for obj in cluster.all("IngressClass")
                    if obj["spec"]["controller"] == flags.get("--controller-class")
                ]
                for name in [key(obj)[2] for obj in classes] or [flags.get("--ingress-class", "nginx")]:
                    found.setdefault(name, Controller(config, flags.get("--default-ssl-certificate")))
    return found


def covers(pattern: str | None, host: str) -> bool:
    return not pattern or pattern == host or (pattern.startswith("*.") and host.endswith(pattern[1:]))


def strings(value: Any, names: set[str], inside: bool = False) -> Iterator[str]:
    """The strings under any of these keys."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if name not in ("tls", "annotations"):
                yield from strings(inner, names, name in names)
    elif isinstance(value, list):
        for item in value:
            yield from strings(item, names, inside)
    elif inside and isinstance(value, str):
        yield value


def ingress_blocks(values: Any) -> Iterator[Object]:
    for name, block in values.items() if isinstance(values, dict) else []:
        if name != "ingress" or not isinstance(block, dict):
            yield from ingress_blocks(block)
            continue
        single = block.keys() & {"enabled", "host", "hosts", "hostname"}
        yield from (
            item
            for item in ([block] if single else block.values())
            if isinstance(item, dict) and item.get("enabled") is not False
        )


def stand_ins(release: Release) -> Iterator[Object]:
    """The Ingresses that a release's values describe, as far as that can be told without its chart."""
    for block in ingress_blocks(release.values):
        rules = []
        for item in block["hosts"] if isinstance(block.get("hosts"), list) else [block]:
            paths = set(strings(item, {"path", "paths"})) or set(strings(block, {"path", "paths"})) or {"/"}
            for host in strings(item, {"host", "hostname", "name"}, inside=True):
                if HOST.fullmatch(host := host.replace("{{ .Release.Name }}", release.name)):
                    rules.append({"host": host, "http": {"paths": [{"path": path} for path in sorted(paths)]}})
        metadata = {"namespace": release.namespace, "annotations": block.get("annotations")}
        yield {
            "metadata": metadata,
            "spec": {"ingressClassName": block.get("className") or block.get("ingressClassName"), "rules": rules},
        }


def backend(cluster: Cluster, namespace: str, service: Object | None) -> Backend | None:
    if not service:
        return None
    ports = dig(cluster.index.get(("Service", namespace, service["name"])), "spec", "ports") or []
    named = next((port["port"] for port in ports if port.get("name") == dig(service, "port", "name")), None)
    return namespace, service["name"], dig(service, "port", "number") or named


def served(cluster: Cluster) -> Iterator[Served]:
    known = controllers(cluster)
    default = next((name for name, controller in known.items() if controller.default), "nginx")
    unseen = [ingress for release in cluster.releases if not release.rendered for ingress in stand_ins(release)]
    for ingress in cluster.all("Ingress") + unseen:
        spec, namespace, notes = (
            ingress.get("spec") or {},
            ingress["metadata"]["namespace"],
            ingress["metadata"].get("annotations") or {},
        )
        annotations = {
            name.removeprefix(PREFIX): str(value) for name, value in notes.items() if name.startswith(PREFIX)
        }
        stated = spec.get("ingressClassName") or notes.get("kubernetes.io/ingress.class")
        controller = known.get(stated or default, Controller())
        for rule in spec.get("rules") or [{}]:
            host = rule.get("host") or ""
            secrets: set[Secret] = set()
            for tls in spec.get("tls") or []:
                name = f"{namespace}/{tls['secretName']}" if tls.get("secretName") else controller.certificate
                if name and any(covers(pattern, host) for pattern in tls.get("hosts") or []):
                    secrets.add((name.partition("/")[0], name.partition("/")[2]))
            fallback = [{"backend": spec["defaultBackend"]}] if "defaultBackend" in spec else []
            for path in dig(rule, "http", "paths") or fallback:
                target = backend(cluster, namespace, dig(path, "backend", "service"))
                exact = path.get("pathType") == "Exact"
                yield Served(
                    host,
                    path.get("path") or "/",
                    exact,
                    target,
                    stated or default,
                    annotations,
                    controller.config,
                    secrets,
                )


def requests(paths: list[Served]) -> Iterator[tuple[str, list[Served]]]:
    """Requests for one host, each with the paths that may take it: more than one if several Ingresses list the same."""
    regex = any(path.annotations.get("use-regex") == "true" or "rewrite-target" in path.annotations for path in paths)

    def takes(path: Served, url: str) -> bool:
        if not regex:
            return (
                url == path.path
                if path.exact
                else f"{url}/".startswith(path.path.rstrip("/") + "/") and len(url) >= len(path.path)
            )
        try:
            return re.match(path.path, url, re.IGNORECASE) is not None
        except re.error:
            return False

    def rank(path: Served) -> tuple[bool, int]:
        return path.exact and not regex, len(path.path)

    stems = {re.split(r"[(\[*+?$|\\]|\.[*+]", path.path)[0] if regex else path.path for path in paths}
    for url in sorted(stems | {stem.rstrip("/") + "/x" for stem in stems}):
        if takers := [path for path in paths if takes(path, url)]:
            yield url, [path for path in takers if rank(path) == max(map(rank, takers))]
