"""Fills each listener with its routes' matches, in the order that Envoy tries them (gatewayapi/route.go and sort.go)."""

from collections.abc import Iterator
from dataclasses import replace

from traffic.envoy.actions import action_of
from traffic.envoy.listeners import hosts, listeners_of, takes
from traffic.envoy.model import Entry, Listener, Match
from traffic.envoy.store import Invalid, Store
from traffic.envoy.values import regex
from traffic.objects import Object, key_of, title

RANKS = {"Exact": 2, "RegularExpression": 1, "PathPrefix": 0, "": 0}


def routed(store: Store, gateway: Object, notes: list[str]) -> list[Listener]:
    """The listeners that are ready. `notes` gains what a status would report."""
    listeners = listeners_of(store, gateway, notes)
    for route in store.all("HTTPRoute") + store.all("GRPCRoute") + store.all("TLSRoute"):
        parents = route["spec"].get("parentRefs", [])
        attached = [listener for parent in parents for listener in listeners if takes(store, listener, route, parent)]
        entries = list(entries_of(store, route, notes)) if attached else []
        for listener in attached:
            names = hosts(route, listener, listeners)
            if route["kind"] != "TLSRoute":
                listener.entries += [replace(entry, host=name) for name in names for entry in entries]
            elif names:
                listener.passed_through += [(names, entry.action) for entry in entries]
        if not any(hosts(route, listener, listeners) for listener in attached):
            notes.append(f"{title(route)}: no listener of {title(gateway)} takes it")
    for listener in listeners:
        listener.entries.sort(key=lambda entry: rank(entry.match), reverse=True)
    return [listener for listener in listeners if listener.is_ready]


def rank(match: Match) -> tuple[int, ...]:
    length = 0 if (match.kind, match.path) == ("PathPrefix", "/") else len(match.path.encode())
    counts = [
        count
        for matchers in (match.headers, match.parameters)
        for count in (len(matchers), sum("exact" in each["string_match"] for each in matchers))
    ]
    return RANKS[match.kind], length, *counts


def entries_of(store: Store, route: Object, notes: list[str]) -> Iterator[Entry]:
    read = http_match if route["kind"] == "HTTPRoute" else grpc_match
    for index, rule in enumerate(route["spec"].get("rules", [{}])):
        action = action_of(store, route, rule, notes)
        try:
            matches = dict(enumerate(map(read, rule.get("matches", [])))) or {-1: Match()}
        except Invalid as error:
            notes.append(f"{title(route)} loses a rule: {error}")
            continue
        for number, match in matches.items():
            name = f"{route['kind'].lower()}/{key_of(route)}/rule/{index}/match/{number}"
            yield Entry(route, rule, name, "", match, action)
            if action.cors is not None and (other := preflight(match)):
                yield Entry(route, rule, f"{name}/cors-preflight", "", other, replace(action, headers={}))


def matcher(given: Object) -> Object:
    is_regex = given.get("type") == "RegularExpression"
    test = {"safe_regex": regex(given["value"])} if is_regex else {"exact": given["value"]}
    return {"name": given["name"], "string_match": test}


def http_match(given: Object) -> Match:
    path = given.get("path", {})
    method = [{"name": ":method", "value": given["method"]}] if "method" in given else []
    match = Match(path.get("type", "PathPrefix"), path.get("value", "/"))
    if match.kind == "RegularExpression":
        regex(match.path)
    match.headers = [matcher(each) for each in given.get("headers", []) + method]
    match.parameters = [matcher(each) for each in given.get("queryParams", [])]
    return match


def grpc_match(given: Object) -> Match:
    headers = [matcher(each) for each in given.get("headers", [])]
    match given.get("method"):
        case {"service": service, "method": method}:
            return Match("Exact", f"/{service}/{method}", headers)
        case {"service": service}:
            return Match("PathPrefix", f"/{service}", headers)
        case {"method": method}:
            return Match(headers=[*headers, {"name": ":path", "string_match": {"suffix": f"/{method}"}}])
        case _:
            return Match(headers=headers)


def preflight(match: Match) -> Match | None:
    """A match for one method would keep the browser's OPTIONS from the rule's CORS filter."""
    methods = [each["string_match"]["exact"] for each in match.headers if each["name"] == ":method"]
    if methods in ([], ["OPTIONS"]):
        return None
    asked = [
        {"name": name, "type": "RegularExpression", "value": ".*"}
        for name in ("origin", "access-control-request-method")
    ]
    others = [each for each in match.headers if each["name"] != ":method"]
    return replace(match, headers=[*others, *map(matcher, [{"name": ":method", "value": "OPTIONS"}, *asked])])
