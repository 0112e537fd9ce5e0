"""Who gets through a route's rule, on Traefik and on Envoy Gateway."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from dataclasses import dataclass, field

from clusters.deployed import Cluster
from clusters.ingresses import Served
from clusters.manifests import Object, dig, key

GROUP = "gateway.networking.k8s.io"
# The first rule that has an address decides, else the default. True admits.
AddressList = tuple[list[tuple[list[str], bool]], bool]


@dataclass
class Guards:
    lists: list[AddressList] = field(default_factory=list)
    logins: set[str] = field(default_factory=set)
    faults: list[str] = field(default_factory=list)


def title(obj: Object) -> str:
    return "{} {}/{}".format(*key(obj))


def selects(selector: Object, labels: Object) -> bool:
    terms = selector.get("matchExpressions") or []
    held = [labels.get(term["key"]) in term["values"] if "values" in term else term["key"] in labels for term in terms]
    wanted = [term["operator"] in ("In", "Exists") for term in terms]
    return held == wanted and (selector.get("matchLabels") or {}).items() <= labels.items()


def admits(lists: list[AddressList], address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> bool:
    def holds(ranges: list[str]) -> bool:
        networks = [ipaddress.ip_network(item, strict=False) for item in ranges]
        return any(address in network for network in networks)

    return all(next((verdict for ranges, verdict in rules if holds(ranges)), default) for rules, default in lists)


def guard_faults(path: Served, guards: Guards) -> Iterator[str]:
    yield from guards.faults
    yield from (f"has lost its {login}" for login in sorted(path.logins - guards.logins))
    yield from (f"has gained a guard: {login}" for login in sorted(guards.logins - path.logins))
    old: list[AddressList] = [([(path.denied, False), (path.allowed, True)], not path.allowed)]
    try:
        networks = [ipaddress.ip_network(item, strict=False) for item in path.allowed + path.denied]
    except ValueError:  # A variable that nothing fills in.
        yield from [] if guards.lists else ["has lost its address list"]
        return
    edges = [edge for network in networks for edge in (network[0], network[-1])]
    beyond = [network[-1] + 1 for network in networks if int(network[-1]) + 1 < 2**network.max_prefixlen]
    try:
        for address in [ipaddress.ip_address("203.0.113.77"), *edges, *beyond]:
            was, now = admits(old, address), admits(guards.lists, address)
            if was != now:
                yield f"{'admits' if now else 'refuses'} {address}, which nginx {'refused' if now else 'admitted'}"
                return
    except ValueError as error:
        yield f"has a broken address list: {error}"


def guards_of(
    cluster: Cluster, implementation: str | None, gateway: Object, listener: Object, route: Object, rule: Object
) -> Guards:
    found = Guards()
    for ref in (item["extensionRef"] for item in rule.get("filters") or [] if item.get("type") == "ExtensionRef"):
        obj = cluster.index.get((ref["kind"], key(route)[1], ref["name"]))
        if not obj:
            found.faults.append(f"names {ref['kind']} {ref['name']}, which is not in its namespace")
        elif ref["kind"] == "Middleware" and implementation == "traefik":
            spec = obj["spec"]
            found.lists += [
                ([(spec[name].get("sourceRange") or [], True)], False)
                for name in ("ipAllowList", "ipWhiteList")
                if name in spec
            ]
            found.logins |= {
                login for name, login in (("basicAuth", "password"), ("forwardAuth", "external login")) if name in spec
            }
    if implementation == "envoy-gateway":
        above = [(gateway, listener["name"] or "?"), (gateway, None)]
        policy = policy_of(cluster, "SecurityPolicy", [(route, rule.get("name", "?")), (route, None), *above], found)
        if (rules := policy.get("authorization")) is not None:
            listed = [
                (dig(item, "principal", "clientCIDRs") or [], item["action"] == "Allow")
                for item in rules.get("rules") or []
            ]
            found.lists.append((listed, rules.get("defaultAction") == "Allow"))
            found.faults += [
                f"has {item}, which is no CIDR"
                for ranges, _ in listed
                for item in ranges
                if "/" not in item and "$" not in item
            ]
        found.logins |= {
            login for name, login in (("basicAuth", "password"), ("extAuth", "external login")) if name in policy
        }
        validation = dig(policy_of(cluster, "ClientTrafficPolicy", above, found), "tls", "clientValidation")
        if (
            validation
            and listener["protocol"] == "HTTPS"
            and not validation.get("optional")
            and validation.get("mode", "RequireAndVerify") == "RequireAndVerify"
        ):
            found.logins.add("client certificate")
    return found


def policy_of(cluster: Cluster, kind: str, targets: list[tuple[Object, str | None]], guards: Guards) -> Object:
    """Envoy Gateway 1.9 takes the policy of the narrowest target, whole. Of two for one target it takes the older."""
    for at, (target, section) in enumerate(targets):
        policies = [
            obj["spec"]
            for obj in cluster.all(kind)
            if key(obj)[1] == key(target)[1] and aims_at(obj["spec"], target, section)
        ]
        if len(policies) > 1:
            guards.faults.append(f"is under {len(policies)} of {kind} for {title(target)}, and only one counts")
        if policies:
            parents = [pair for pair in targets[at + 1 :] if pair[0]["kind"] == "Gateway"]
            inherited = policy_of(cluster, kind, parents, guards) if "mergeType" in policies[0] else {}
            return {**inherited, **policies[0]}
    return {}


def aims_at(policy: Object, target: Object, section: str | None) -> bool:
    refs = [*(policy.get("targetRefs") or []), policy.get("targetRef") or {}]
    wanted = (GROUP, target["kind"], key(target)[2], section)
    selectors = [
        item for item in policy.get("targetSelectors") or [] if item["kind"] == target["kind"] and section is None
    ]
    named = any((ref.get("group"), ref.get("kind"), ref.get("name"), ref.get("sectionName")) == wanted for ref in refs)
    return named or any(selects(item, target["metadata"].get("labels") or {}) for item in selectors)
