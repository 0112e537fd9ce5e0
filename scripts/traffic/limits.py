"""What Gateway API 1.5.1's CRDs refuse and the stand-ins let through, for the fields that lbfix writes."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from traffic.objects import GATEWAY_GROUP, Object, group_of

LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
NAME = rf"{LABEL}(\.{LABEL})*"
HOSTNAME = rf"(\*\.)?{NAME}"
PLAIN_PATH = r"/([-A-Za-z0-9/._~!$&'()*+,;=:@]|%[0-9a-fA-F]{2})*"

# Each table is keyed by the end of a field's path, without its indexes.
LENGTHS = {
    "spec.hostnames[]": 16,
    "spec.parentRefs[]": 32,
    "spec.rules[]": 16,
    "rules.matches[]": 64,
    "rules.backendRefs[]": 16,
    "rules.filters[]": 16,
    "matches.headers[]": 16,
    "Modifier.set[]": 16,
    "Modifier.add[]": 16,
    "spec.listeners[]": 64,
    "tls.certificateRefs[]": 64,
    "spec.from[]": 16,
    "spec.to[]": 16,
    "path.value": 1024,
    "path.replaceFullPath": 1024,
    "path.replacePrefixMatch": 1024,
    ".name": 253,
    ".sectionName": 253,
}
PATTERNS = {
    "spec.hostnames": HOSTNAME,
    "listeners.hostname": HOSTNAME,
    "listeners.name": NAME,
    "parentRefs.sectionName": NAME,
    "rules.name": NAME,
    "requestRedirect.hostname": NAME,
    "requestRedirect.scheme": "https?",
    "requestRedirect.statusCode": "30[12378]",
    "urlRewrite.hostname": NAME,
    "backendRefs.port": r"[1-9]\d*",
    "backendRefs.weight": r"\d{1,6}|1000000",
    "matches.path.type": "Exact|PathPrefix|RegularExpression",
    "headers.name": r"[-\w!#$%&'*+.^`|~]+",
}


def breaches(obj: Object) -> Iterator[str]:
    if group_of(obj) != GATEWAY_GROUP:
        return
    spec = obj.get("spec", {})
    for path, value in fields("spec", spec):
        for end, limit in LENGTHS.items():
            if path.endswith(end) and len(value) > limit:
                yield f"{path} is longer than {limit}"
        for end, pattern in PATTERNS.items():
            if path.endswith(end) and not re.fullmatch(pattern, str(value)):
                yield f"{path} may not be {value}"
    if obj["kind"] == "Gateway":
        yield from listener_breaches(spec.get("listeners", []))
    elif obj["kind"].endswith("Route"):
        yield from route_breaches(spec)


def fields(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from fields(f"{path}.{key}", child)
    elif isinstance(value, list):
        yield f"{path}[]", value
        for item in value:
            yield from fields(path, item)
    else:
        yield path, value


def repeats(values: list[Any]) -> bool:
    return len(set(values)) < len(values)


def listener_breaches(listeners: list[Object]) -> Iterator[str]:
    if not listeners:
        yield "a Gateway needs a listener"
    if repeats([each["name"] for each in listeners]):
        yield "two listeners have one name"
    if repeats([(each["port"], each["protocol"], each.get("hostname")) for each in listeners]):
        yield "two listeners have the same port, protocol and hostname"
    for tls in (each["tls"] for each in listeners if "tls" in each):
        if tls.get("mode") != "Passthrough" and not (tls.get("certificateRefs") or tls.get("options")):
            yield "a listener ends TLS without a certificate"


def route_breaches(spec: Object) -> Iterator[str]:
    parents = [(each.get("namespace"), each["name"], each.get("sectionName")) for each in spec.get("parentRefs", [])]
    mentions = Counter((namespace, name) for namespace, name, _ in parents)
    if repeats(parents) or any(mentions[namespace, name] > 1 and not section for namespace, name, section in parents):
        yield "references to one parent need a sectionName each"
    if spec.get("rules") == []:
        yield "a route needs a rule"
    if sum(len(rule.get("matches", [{}])) for rule in spec.get("rules", [])) > 128:
        yield "a route has more than 128 matches"
    for rule in spec.get("rules", []):
        yield from rule_breaches(rule)


def rule_breaches(rule: Object) -> Iterator[str]:
    paths = [{"type": "PathPrefix", "value": "/"} | match.get("path", {}) for match in rule.get("matches", [{}])]
    for value in (path["value"] for path in paths if path["type"] != "RegularExpression"):
        if not re.fullmatch(PLAIN_PATH, value) or re.search(r"//|/\.\.?(/|$)|%2[fF]", value):
            yield f"{value} is no plain path"
    if any(
        backend.get("kind", "Service") == "Service" and "port" not in backend for backend in rule.get("backendRefs", [])
    ):
        yield "a Service needs a port"
    filters = rule.get("filters", [])
    types = [each["type"] for each in filters]
    if repeats([name for name in types if name not in ("ExtensionRef", "RequestMirror")]):
        yield "a filter is repeated"
    if "RequestRedirect" in types and ("URLRewrite" in types or rule.get("backendRefs")):
        yield "a redirect excludes backends and a rewrite"
    replaces_prefix = any(path.endswith(".replacePrefixMatch") for path, _ in fields("", filters))
    if replaces_prefix and [path["type"] for path in paths] != ["PathPrefix"]:
        yield "ReplacePrefixMatch needs exactly one PathPrefix match"
