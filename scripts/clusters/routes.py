"""Compares what a cluster's new routes do with what its Ingresses did."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from clusters.deployed import Cluster
from clusters.guards import GROUP, guard_faults, guards_of, selects, title
from clusters.ingresses import Served, covers, requests, served
from clusters.manifests import Key, Object, dig, key

# What stands for the listeners of a Gateway that someone else writes.
OUTSIDE = [
    {"name": None, "protocol": name, "port": port, "allowedRoutes": {"namespaces": {"from": "All"}}}
    for name, port in (("HTTP", 80), ("HTTPS", 443))
]


@dataclass
class Options:
    implementation: str | None = None
    outside: set[str] = field(default_factory=set)  # NAMESPACE/NAME
    keeps_ingresses: bool = True

    @classmethod
    def given(cls, args: list[str]) -> Options:
        settings = dict(re.findall(r"gateway-api\.(\w+)=(\S+)", " ".join(args)))
        outside = {settings["gateway"]} if "gateway" in settings and "className" not in settings else set()
        return cls(settings.get("implementation"), outside, settings.get("keepIngress") != "false")


@dataclass
class Listener:
    gateway: Object
    spec: Object
    routes: list[Object] = field(default_factory=list)


def match_rank(match: Object, url: str, headers: dict[str, str]) -> tuple[int, int, int] | None:
    kind, value = dig(match, "path", "type") or "PathPrefix", dig(match, "path", "value") or "/"
    wanted = match.get("headers") or []
    if (
        match.get("method", "GET") != "GET"
        or match.get("queryParams")
        or any(headers.get(item["name"].lower()) != item["value"] for item in wanted)
    ):
        return None
    if kind == "RegularExpression":
        return (1, len(value), len(wanted)) if re.fullmatch(value, url) else None
    if kind == "Exact":
        return (2, len(value), len(wanted)) if url == value else None
    return (0, len(value), len(wanted)) if f"{url}/".startswith(value.rstrip("/") + "/") else None


def answer(listener: Listener, host: str, url: str, headers: dict[str, str]) -> tuple[Object, Object] | None:
    """The route and the rule that take a request, by the precedence of HTTPRouteRule.matches."""
    found = []
    for route in sorted(listener.routes, key=key):
        names = [name for name in route["spec"].get("hostnames") or [""] if covers(name, host)]
        for rule in route["spec"].get("rules") or [{}] if names and route["kind"] == "HTTPRoute" else []:
            ranks = [rank for match in rule.get("matches") or [{}] if (rank := match_rank(match, url, headers))]
            found += [((host in names, max(map(len, names)), max(ranks)), route, rule)] if ranks else []
    return max(found, key=lambda item: item[0])[1:] if found else None


class Comparison:
    """`faults` is by host, `moved` has each host with a new route, and `closed` those with a guarded path that no one can reach."""

    def __init__(self, before: Cluster, after: Cluster, options: Options) -> None:
        self.cluster, self.options = after, options
        self.faults: dict[str, list[str]] = defaultdict(list)
        self.closed: set[str] = set()
        self.paths: dict[str, list[Served]] = defaultdict(list)
        for path in served(before):
            self.paths[path.host].append(path)
        gateways = [obj for obj in after.all("Gateway") if obj["apiVersion"].startswith(GROUP)]
        for namespace, _, name in (text.partition("/") for text in sorted(options.outside)):
            if ("Gateway", namespace, name) not in after.index:
                gateways.append(
                    {
                        "kind": "Gateway",
                        "metadata": {"namespace": namespace, "name": name},
                        "spec": {"listeners": OUTSIDE},
                    }
                )
        self.listeners = {
            key(obj): [Listener(obj, spec) for spec in obj["spec"].get("listeners") or []] for obj in gateways
        }
        self.moved: dict[str, set[Key]] = defaultdict(set)
        for route in after.all("HTTPRoute", "GRPCRoute", "TLSRoute"):
            self.attach(route, new=before.index.get(key(route), {}).get("spec") != route["spec"])
        classes: dict[Key, dict[str, str]] = defaultdict(dict)
        for host, parents in self.moved.items():
            for parent, ingress_class in self.compare(host, sorted(parents)):
                classes[parent][host] = ingress_class
        for parent, hosts in classes.items():
            if len(names := sorted(set(hosts.values()))) > 1:
                for host in hosts:
                    self.faults[host].append(f"the classes {' and '.join(names)} share Gateway {parent[1]}/{parent[2]}")

    def attach(self, route: Object, new: bool) -> None:
        hosts, faults, parents = set(route["spec"].get("hostnames") or []), [], set()
        for ref in route["spec"].get("parentRefs") or [{"name": "(none)"}]:
            parent = ("Gateway", ref.get("namespace") or key(route)[1], ref["name"])
            takers = [listener for listener in self.listeners.get(parent, []) if self.takes(listener, route, ref)]
            for listener in takers:
                listener.routes.append(route)
                hosts |= set() if route["spec"].get("hostnames") else {listener.spec.get("hostname", "")}
                parents.add(parent)
            if not takers:
                why = "has no listener that admits it" if parent in self.listeners else "is not in the cluster"
                faults.append(f"{title(route)} names Gateway {parent[1]}/{parent[2]}, which {why}")
        if not route["spec"].get("hostnames") and not any(
            rule.get("backendRefs") for rule in route["spec"].get("rules") or []
        ):
            self.faults[""] += faults if new else []  # One redirect to HTTPS for all hosts moves none of them.
            return
        for host in hosts or {""} if new else []:
            self.moved[host] |= parents
            self.faults[host] += faults

    def takes(self, listener: Listener, route: Object, ref: Object) -> bool:
        spec, namespace = listener.spec, key(route)[1]
        allowed = dig(spec, "allowedRoutes", "namespaces") or {}
        labels = (dig(self.cluster.index.get(("Namespace", "", namespace)), "metadata", "labels") or {}) | {
            "kubernetes.io/metadata.name": namespace
        }
        scopes = {
            "All": True,
            "Same": namespace == key(listener.gateway)[1],
            "Selector": selects(allowed.get("selector") or {}, labels),
        }
        section, own = ref.get("sectionName"), spec.get("hostname")
        if spec["name"] is None:
            named = not section or (section == "http") == (spec["protocol"] == "HTTP")
        else:
            named = section in (None, spec["name"]) and (spec["protocol"] == "TLS") == (route["kind"] == "TLSRoute")
        shared = any(covers(own, host) or covers(host, own or "") for host in route["spec"].get("hostnames") or [""])
        return (
            named
            and shared
            and ref.get("port", spec["port"]) == spec["port"]
            and scopes.get(allowed.get("from", "Same"), False)
        )

    def compare(self, host: str, parents: list[Key]) -> list[tuple[Key, str]]:
        """Notes the host's faults, and returns the class that each of its Gateways stands for."""
        paths = self.paths.get(host)
        if not paths:
            everyone = [path for group in self.paths.values() for path in group]
            aliases = {
                name.strip()
                for path in everyone
                for name in path.annotations.get("server-alias", "").split(",")
                if name
            }
            twins = {
                name
                for path in everyone
                if "from-to-www-redirect" in path.annotations
                for name in (f"www.{path.host}", path.host.removeprefix("www."))
            }
            if host not in aliases | twins:
                self.faults[host].append("has a route, but this cluster did not serve it")
            return []
        classes = sorted({path.ingress_class for path in paths})
        result = []
        for group in [parents] if len(classes) == 1 else [[parent] for parent in parents]:
            tried = {
                name: list(self.host_faults(host, [path for path in paths if path.ingress_class == name], group))
                for name in classes
            }
            best = min(classes, key=lambda name: len(tried[name]))
            self.faults[host] += tried[best] if group else []
            result += [(parent, best) for parent in group if len(classes) == 1 or len(parents) == 1]
        return result

    def host_faults(self, host: str, paths: list[Served], parents: list[Key]) -> Iterator[str]:
        listeners: list[Listener] = []
        for parent in parents:
            every = self.listeners[parent]
            repeats = Counter(
                [item.spec["name"] or id(item) for item in every]
                + [(item.spec["port"], item.spec.get("hostname")) for item in every]
            )
            yield from (
                f"Gateway {parent[1]}/{parent[2]} has the listener {name} twice"
                for name, count in repeats.items()
                if count > 1
            )
            fitting = [item for item in every if covers(item.spec.get("hostname"), host)]
            fitting.sort(key=lambda item: (item.spec.get("hostname") == host, len(item.spec.get("hostname") or "")))
            listeners += {item.spec["port"]: item for item in fitting}.values()  # The most specific one of each port.
        others = [
            route
            for item in listeners
            for route in item.routes
            if route["kind"] != "HTTPRoute" and host in (route["spec"].get("hostnames") or [])
        ]
        if others:  # Of gRPC and passthrough only the backends are compared.
            rules = [
                (route, rule)
                for item in listeners
                for route in item.routes
                for rule in route["spec"].get("rules") or []
            ]
            yield from (
                f"{path.path} does not reach its Service"
                for path in paths
                if not any(self.reaches(*pair, path) for pair in rules)
            )
            return
        secrets = {secret for path in paths for secret in path.secrets}
        secure = [item for item in listeners if item.spec["protocol"] == "HTTPS"]
        for listener in secure:
            yield from self.certificate_faults(listener, secrets)
        primaries = [path for path in paths if path.annotations.get("canary") != "true"]
        for url, takers in requests(primaries):
            redirects = any(
                path.annotations.keys()
                & {"permanent-redirect", "temporal-redirect", "app-root", "server-snippet", "configuration-snippet"}
                for path in takers
            )
            redirects |= any(
                path.path == f"{url}/" or "://" in path.annotations.get("rewrite-target", "") for path in paths
            )
            reached = closed = False
            for listener in listeners:
                for headers in ({}, {"x-forwarded-proto": "https"}):
                    if not (hit := answer(listener, host, url, headers)):
                        continue
                    route, rule = hit
                    counts = listener in secure or not secrets
                    if any(item.get("type") == "RequestRedirect" for item in rule.get("filters") or []):
                        reached |= counts and redirects
                    elif not (refs := rule.get("backendRefs")):
                        closed |= counts and any(path.allowed or path.denied or path.logins for path in takers)
                        reached |= counts and redirects
                    elif not (same := [path for path in takers if self.reaches(route, rule, path)]) or (
                        len(refs) > 1 and primaries == paths
                    ):
                        reached = True
                        yield (
                            f"{url} goes to {key(route)[1]}/{refs[0]['name']}:{refs[0].get('port')}, and went to "
                            + "{}/{}:{}".format(*takers[0].backend or "???")
                        )
                    else:
                        reached |= counts
                        guards = guards_of(
                            self.cluster, self.options.implementation, listener.gateway, listener.spec, route, rule
                        )
                        yield from (
                            f"{url} {fault}"
                            for fault in min((list(guard_faults(path, guards)) for path in same), key=len)
                        )
            if closed and not reached:
                self.closed.add(host)
            elif not reached:
                yield f"{url} reaches no Service{' over HTTPS' if secrets else ''}"

    def granted(self, source: Object, kind: str, namespace: str, name: str) -> bool:
        return namespace == key(source)[1] or any(
            key(grant)[1] == namespace
            and any((item["kind"], item["namespace"]) == key(source)[:2] for item in grant["spec"]["from"])
            and any(item["kind"] == kind and item.get("name", name) == name for item in grant["spec"]["to"])
            for grant in self.cluster.all("ReferenceGrant")
        )

    def reaches(self, route: Object, rule: Object, path: Served) -> bool:
        if path.backend is None:
            return True
        namespace, name, port = path.backend
        for ref in rule.get("backendRefs") or []:
            home = ref.get("namespace") or key(route)[1]
            if ref.get("kind") == "Backend":  # Envoy Gateway's, for an ExternalName or unverified HTTPS.
                external = dig(self.cluster.index.get(("Service", namespace, name)), "spec", "externalName")
                endpoints = dig(self.cluster.index.get(("Backend", home, ref["name"])), "spec", "endpoints") or []
                names = [dig(item, "fqdn", "hostname") or dig(item, "ip", "address") for item in endpoints]
                if any(target == external or f"{target}.".startswith(f"{name}.{namespace}.") for target in names):
                    return True
            elif (
                (home, ref["name"]) == (namespace, name) and port in (None, ref.get("port")) and ref.get("weight") != 0
            ):
                return self.granted(route, "Service", namespace, name)
        return False

    def certificate_faults(self, listener: Listener, secrets: set[tuple[str, str]]) -> Iterator[str]:
        if listener.spec["name"] is None:
            return
        refs = {
            (ref.get("namespace") or key(listener.gateway)[1], ref["name"])
            for ref in dig(listener.spec, "tls", "certificateRefs") or []
        }
        if secrets and not refs & secrets:
            yield f"its listener has the Secret {', '.join(map('/'.join, sorted(refs)))}, and the Ingress had {'/'.join(min(secrets))}"
        for ref in sorted(refs):
            if not self.granted(listener.gateway, "Secret", *ref):
                yield f"no ReferenceGrant lets {title(listener.gateway)} use the Secret {'/'.join(ref)}"
