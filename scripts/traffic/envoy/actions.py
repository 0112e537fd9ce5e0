"""What a rule's filters and backends come to (gatewayapi/filters.go and route.go)."""

import re

from traffic.envoy.destinations import destination
from traffic.envoy.fields import Unmodelled
from traffic.envoy.model import Action
from traffic.envoy.store import Invalid, Store
from traffic.envoy.values import checked_headers, new_headers, regex
from traffic.limits import NAME
from traffic.objects import Object, title


def action_of(store: Store, route: Object, rule: Object, notes: list[str]) -> Action:
    timeouts = rule.get("timeouts") or {}
    action = Action(timeout=timeouts.get("backendRequest", timeouts.get("request")))
    is_broken = False
    for each in rule.get("filters", []):
        if action.status:  # The filters after a fixed answer are never read.
            break
        try:
            apply_filter(store, route, each, action)
        except Invalid as error:
            notes.append(f"{title(route)}: {error}")
            is_broken = True
    if route["kind"] == "GRPCRoute" and (is_broken or 200 <= (action.status or 0) < 300):
        raise Unmodelled(f"{title(route)}: the translator does not model an invalid filter, which may drop a GRPCRoute")
    for reference in rule.get("backendRefs", []):
        if not reference.get("weight", 1):
            continue
        try:
            action.destinations.append(destination(store, route, reference))
        except Invalid as error:
            notes.append(f"{title(route)}: {error}")
            action.invalid_weight += reference.get("weight", 1)
    if is_broken or not (action.status or action.redirect is not None or action.destinations):
        action.status, action.body = 500, ""
    return action


def apply_filter(store: Store, route: Object, given: Object, action: Action) -> None:
    match given["type"]:
        case "RequestRedirect":
            action.redirect = given["requestRedirect"]
        case "URLRewrite":
            action.new_host = given["urlRewrite"].get("hostname")
            if action.new_host and not re.fullmatch(NAME, action.new_host):
                raise Invalid(f"{action.new_host} is no host")
            rewrite(action, given["urlRewrite"].get("path"))
        case "RequestHeaderModifier":
            modify_headers(action, "request", given["requestHeaderModifier"])
        case "ResponseHeaderModifier":
            modify_headers(action, "response", given["responseHeaderModifier"])
        case "CORS":
            action.cors = given["cors"]
        case "ExtensionRef":
            try:
                found = store.follow(route, given["extensionRef"], "")
            except Invalid:
                action.status = 500
                raise
            apply_extension(found["spec"], action)


def rewrite(action: Action, path: Object | None) -> None:
    if path and {key.lower() for key in path} != {"type", path["type"].lower()}:
        raise Invalid("a new path does not fit its type")
    if path and action.new_path:
        raise Invalid("two filters rewrite the path")
    action.new_path = path or action.new_path


def modify_headers(action: Action, side: str, modifier: Object) -> None:
    added, removed = checked_headers(modifier), modifier.get("remove", [])
    for name in [*(option["header"]["key"] for option in added), *removed]:
        if name.lower() in ("", "host") or "/" in name or ":" in name:
            raise Invalid(f"no filter may change the header {name}")
    action.headers |= {f"{side}_headers_to_add": added, f"{side}_headers_to_remove": removed}


def apply_extension(spec: Object, action: Action) -> None:
    if path := spec.get("urlRewrite", {}).get("path"):
        rewrite(action, path)
        if not regex(path["replaceRegexMatch"].get("pattern", ""))["regex"]:
            raise Invalid("a rewrite has no pattern")
    if (answer := spec.get("directResponse")) is not None:
        action.status = answer.get("statusCode", 200)
        action.body = answer.get("body", {}).get("inline", "")
        added = action.headers.setdefault("response_headers_to_add", [])
        if "contentType" in answer:
            added += new_headers({"set": [{"name": "Content-Type", "value": answer["contentType"]}]})
        added += new_headers(answer.get("header", {}))
