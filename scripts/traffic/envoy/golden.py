"""Holds the translator to the golden files of Envoy Gateway's own tests.

    LBFIX_ENVOY_GATEWAY=CHECKOUT scripts/traffic-golden [--verbose]

CHECKOUT is Envoy Gateway at v1.9.0. A file cannot be expressed if it needs what the translator does not model. To see
where a policy attaches, its other fields need not be modelled. The exit code is 1 if a file differs, or none agrees.
"""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from traffic.envoy import fields
from traffic.envoy.chain import Chain
from traffic.envoy.config import Translator
from traffic.envoy.fields import ENVOY_GROUP, Unmodelled
from traffic.envoy.model import Listener
from traffic.envoy.policies import Policies
from traffic.envoy.routes import routed
from traffic.envoy.store import Store
from traffic.objects import GATEWAY_GROUP, Object, key_of, make, namespace_of

GROUPS = {
    "v1": {"services": "Service", "secrets": "Secret", "configmaps": "ConfigMap", "namespaces": "Namespace"},
    f"{GATEWAY_GROUP}/v1": {
        "gateways": "Gateway",
        "httproutes": "HTTPRoute",
        "grpcroutes": "GRPCRoute",
        "referencegrants": "ReferenceGrant",
        "backendtlspolicies": "BackendTLSPolicy",
    },
    f"{ENVOY_GROUP}/v1alpha1": {
        "securitypolicies": "SecurityPolicy",
        "backendtrafficpolicies": "BackendTrafficPolicy",
        "clienttrafficpolicies": "ClientTrafficPolicy",
        "httpfilters": "HTTPRouteFilter",
        "backends": "Backend",
    },
}
KINDS = {key: (api, kind) for api, kinds in GROUPS.items() for key, kind in kinds.items()}
WITHOUT_BEARING = ("tlsroutes", "tcproutes", "udproutes", "endpointslices")
POLICIES = ("SecurityPolicy", "BackendTrafficPolicy", "ClientTrafficPolicy")
GUARDS = ("authorization", "basicAuth", "extAuth", "cors", "jwt", "oidc", "apiKeyAuth", "csrf")
# What translator_test.go adds to every input.
PORTS = [{"name": "http", "port": 8080}, {"name": "https", "port": 8443}, {"name": "tcp", "port": 8163}]
SERVICES = [make("v1", "Service", f"service-{number}", "default", spec={"ports": PORTS}) for number in range(1, 5)]

Facts = dict[str, Any]


def load(path: Path) -> Object:
    """Go reads the keys in any letter case."""
    return {key.lower(): value for key, value in (yaml.load(path.read_text(), yaml.CSafeLoader) or {}).items() if value}


def objects_in(given: Object) -> Iterator[Object]:
    for key, items in given.items():
        if key in KINDS:
            api, kind = KINDS[key]
            yield from (item | {"apiVersion": api, "kind": kind} for item in items)
        elif key not in WITHOUT_BEARING:
            raise Unmodelled(f"the translator does not model {key}")


def listeners_in(store: Store) -> Iterator[Listener]:
    namespaces = {"default", "envoy-gateway", *(obj["metadata"]["name"] for obj in store.all("Namespace"))}
    for obj in store.objects:
        if obj["kind"].endswith("Route") and namespace_of(obj) not in namespaces:
            raise Unmodelled("a route's namespace does not exist")
        is_policy = obj["kind"] in POLICIES
        targets = {key: value for key, value in obj.get("spec", {}).items() if key.startswith("target")}
        fields.check(obj | {"spec": targets} if is_policy else obj)
    for gateway in store.all("Gateway"):
        if gateway["spec"]["gatewayClassName"] == "envoy-gateway-class":
            yield from (each for each in routed(store, gateway, []) if each.protocol in ("HTTP", "HTTPS"))


def pairs(store: Store, theirs: list[Object]) -> Iterator[tuple[Listener, Any, Object]]:
    """Each entry with Envoy Gateway's route of that name. The ranking reports those that only one side has."""
    routes = {(each["name"], route["name"]): route for each in theirs for route in each.get("routes", [])}
    for listener in listeners_in(store):
        for entry in listener.entries:
            if route := routes.get((listener.name, f"{entry.name}/{entry.host.replace('.', '_')}")):
                yield listener, entry, route


def ranking(store: Store, theirs: list[Object]) -> tuple[Facts, Facts]:
    ours = {
        listener.name: [f"{entry.name}/{entry.host.replace('.', '_')}" for entry in listener.entries]
        for listener in listeners_in(store)
        if listener.entries
    }
    return ours, {each["name"]: [route["name"] for route in each["routes"]] for each in theirs if each.get("routes")}


def attachment(store: Store, theirs: list[Object]) -> tuple[Facts, Facts]:
    """A route's guards with its address rules, and the name of its BackendTrafficPolicy."""
    ours: Facts = {}
    wanted: Facts = {}
    if not store.all("SecurityPolicy") and not store.all("BackendTrafficPolicy"):
        return ours, wanted
    if any(policy["spec"].get("extAuth", {}).get("failOpen") for policy in store.all("SecurityPolicy")):
        raise Unmodelled("the translator does not model failOpen, with which a broken login is left out")
    security, traffic = (Policies(store, kind, []) for kind in POLICIES[:2])
    for listener, entry, route in pairs(store, theirs):
        if route.get("directResponse", {}).get("statusCode") == 500:  # What is broken is left out of the file.
            continue
        name = f"{listener.name} {route['name']}"
        guarding, tuning = security.of_entry(listener, entry), traffic.of_entry(listener, entry)
        ours[name] = guards_in(guarding.spec if guarding else {}), [key_of(tuning.sources[0])] if tuning else []
        named = [f"{each['namespace']}/{each['name']}" for each in route["metadata"].get("policies", [])]
        wanted[name] = guards_in(route.get("security", {})), named
    return ours, wanted


def guards_in(spec: Object) -> list[Any]:
    found: list[Any] = [guard for guard in GUARDS if guard in spec]
    if (authorization := spec.get("authorization")) is not None:
        found += [
            authorization.get("defaultAction", "Deny"),
            *(rule["action"] for rule in authorization.get("rules", [])),
        ]
    return found


def client_attachment(store: Store, theirs: list[Object]) -> tuple[Facts, Facts]:
    """Whether a listener has the settings that the translator models."""
    if not store.all("ClientTrafficPolicy"):
        return {}, {}
    translator = Translator(Store([obj for obj in store.objects if obj["kind"] not in POLICIES]), lambda *_: None)
    translator.client = Policies(store, "ClientTrafficPolicy", [])
    listeners = list(listeners_in(store))
    golden = {each["name"]: each for each in theirs}
    ours, wanted = {}, {}
    for listener in (each for each in listeners if each.name in golden):
        siblings = [each for each in listeners if (each.gateway, each.port) == (listener.gateway, listener.port)]
        spec = (translator.client_policy(listener, siblings) or {}).get("spec", {})
        ours[listener.name], wanted[listener.name] = client_facts(spec), client_facts(golden[listener.name])
    return (ours, wanted) if any(map(any, [*ours.values(), *wanted.values()])) else ({}, {})


def client_facts(spec: Object) -> tuple[Any, ...]:
    has_proxy_protocol = "proxyProtocol" in spec or spec.get("enableProxyProtocol", False)
    underscores = spec.get("headers", {}).get("withUnderscoresAction", "RejectRequest")
    return spec.get("clientIPDetection"), has_proxy_protocol, underscores != "RejectRequest" and underscores


def fixed_answers(store: Store, theirs: list[Object]) -> tuple[Facts, Facts]:
    """Which routes get a fixed status, above all 500, if routes and their policies are modelled whole."""
    translator = Translator(
        Store([obj for obj in store.objects if obj["kind"] != "ClientTrafficPolicy"]), lambda *_: None
    )
    if store.all("ClientTrafficPolicy"):
        raise Unmodelled("a ClientTrafficPolicy's 500 is not compared")
    ours, wanted = {}, {}
    for listener, entry, route in pairs(store, theirs):
        name = f"{listener.name} {route['name']}"
        wanted[name] = route.get("directResponse", {}).get("statusCode")
        if wanted[name] == 503:
            raise Unmodelled("in the rig every Service has endpoints")
        ours[name] = translator.route(listener, entry, Chain(), False).get("direct_response", {}).get("status")
    return ours, wanted


CHECKS: dict[str, Callable[[Store, list[Object]], tuple[Facts, Facts]]] = {
    "ranking": ranking,
    "policies of routes": attachment,
    "policies of listeners": client_attachment,
    "fixed answers": fixed_answers,
}


def main() -> int:
    folder = Path(os.environ.get("LBFIX_ENVOY_GATEWAY", "")) / "internal/gatewayapi/testdata"
    if not folder.is_dir():
        raise SystemExit(__doc__)
    base = list(objects_in(load(folder / "base/base.yaml"))) + SERVICES
    counts: Counter[tuple[str, str]] = Counter()
    for path in sorted(folder.glob("*.in.yaml")):
        given, golden = load(path), load(path.with_name(path.name.replace(".in.", ".out.")))
        theirs = [listener for gateway in golden.get("xdsir", {}).values() for listener in gateway.get("http", [])]
        for name, check in CHECKS.items():
            try:
                if "-disabled" in path.name or "-host-infra" in path.name:
                    raise Unmodelled("the test changes Envoy Gateway's own configuration")
                ours, wanted = check(Store([*objects_in(given), *base]), theirs)
            except Unmodelled as error:
                counts[name, "cannot be expressed"] += 1
                if "--verbose" in sys.argv:
                    print(f"     {path.name}, {name}: {error}")
                continue
            counts[name, "differ" if ours != wanted else "agree" if wanted else "have none"] += 1
            for key in [key for key in ours | wanted if ours.get(key) != wanted.get(key)][:1]:
                print(
                    f"FAIL {path.name}, {name}: {key}\n       ours:   {ours.get(key)}\n       theirs: {wanted.get(key)}"
                )
    for name in CHECKS:
        outcomes = ("agree", "differ", "cannot be expressed", "have none")
        print(f"{name}:", ", ".join(f"{counts[name, outcome]} {outcome}" for outcome in outcomes))
    return int(any(counts[name, "differ"] or not counts[name, "agree"] for name in CHECKS))


if __name__ == "__main__":
    sys.exit(main())
