"""An entry as one of Envoy's routes, before any policy (xds/route.go and cors.go)."""

import re

from traffic.envoy.chain import Chain, per_route
from traffic.envoy.model import Action, Match
from traffic.envoy.values import present
from traffic.objects import Object

REDIRECTS = {
    301: "MOVED_PERMANENTLY",
    302: "FOUND",
    303: "SEE_OTHER",
    307: "TEMPORARY_REDIRECT",
    308: "PERMANENT_REDIRECT",
}


def route_match(match: Match) -> Object:
    path: Object = {"path_separated_prefix": match.path.removesuffix("/")}
    if match.kind == "Exact":
        path = {"path": match.path}
    elif match.kind == "RegularExpression":
        path = {"safe_regex": {"regex": match.path}}
    elif match.path in ("", "/"):
        path = {"prefix": "/"}
    return path | {"headers": match.headers, "query_parameters": match.parameters}


def fixed_answer(action: Action) -> Object:
    """The body is a format, as a header's value is."""
    body = {"text_format_source": {"inline_string": action.body}} if action.body else None
    return present(status=action.status, body_format=body)


def substitute(pattern: str, substitution: str) -> Object:
    return {"regex_rewrite": {"pattern": {"regex": pattern}, "substitution": substitution}}


def without_prefix(match: Match) -> Object:
    return substitute(f"^{re.escape(match.path or '/')}/*", "/")


def redirect(spec: Object, match: Match, listener_port: int) -> Object:
    """Ports 80 and 443 are never written, so a port in the request's Host stays unless the host is replaced."""
    port = spec.get("port", 80 if "scheme" in spec else listener_port)
    fields = present(
        scheme_redirect=spec.get("scheme"),
        host_redirect=spec.get("hostname"),
        port_redirect=None if port in (80, 443) else port,
        response_code=REDIRECTS[spec.get("statusCode", 302)],
    )
    match spec.get("path"):
        case {"replaceFullPath": path}:
            return fields | {"path_redirect": path}
        case {"replacePrefixMatch": prefix}:
            return fields | (without_prefix(match) if prefix in ("", "/") else {"prefix_rewrite": prefix})
        case _:
            return fields


def rewrites(action: Action, match: Match) -> Object:
    host: Object = {"host_rewrite_literal": action.new_host, "append_x_forwarded_host": True} if action.new_host else {}
    match action.new_path:
        case {"replaceFullPath": path}:
            return host | substitute("^/.*$", path)
        case {"replacePrefixMatch": "" | "/"}:
            return host | without_prefix(match)
        case {"replacePrefixMatch": prefix}:
            # Even for the prefix `/`, whose slash is thus lost.
            return host | {"prefix_rewrite": prefix.removesuffix("/")}
        case {"replaceRegexMatch": change}:
            return host | substitute(change["pattern"], change.get("substitution", ""))
        case _:
            return host


def cors(spec: Object, chain: Chain) -> Object:
    def listed(field: str) -> str:
        return "*" if "*" in spec.get(field, []) else ", ".join(spec.get(field, []))

    origins = [{"safe_regex": {"regex": re.escape(each).replace(r"\*", ".*")}} for each in spec.get("allowOrigins", [])]
    policy = per_route(
        "cors",
        "CorsPolicy",
        allow_origin_string_match=origins,
        allow_methods=listed("allowMethods"),
        allow_headers=listed("allowHeaders"),
        expose_headers=", ".join(spec.get("exposeHeaders", [])),
        max_age=str(spec.get("maxAge", 5)),
        allow_credentials=spec.get("allowCredentials", False),
        forward_not_matching_preflights=False,
    )
    return {chain.add("cors", "Cors"): policy}
