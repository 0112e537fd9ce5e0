"""A SecurityPolicy as Envoy's filters (gatewayapi/securitypolicy.go; xds/authorization.go, basicauth.go, extauth.go)."""

import re

from traffic.envoy.chain import Chain, per_route, predicate
from traffic.envoy.clusters import Clusters
from traffic.envoy.destinations import destination
from traffic.envoy.model import Policy
from traffic.envoy.store import Invalid, Store, text_at
from traffic.envoy.values import address_range, duration, extension, present, typed
from traffic.objects import Object, key_of, title

SHA_LINE = re.compile(r"[^:]*:\{SHA\}[A-Za-z0-9+/]{27}=")
SOURCE_ADDRESS = "extensions.matching.common_inputs.network.v3.SourceIPInput"


def guard(store: Store, policy: Policy, chain: Chain, clusters: Clusters, notes: list[str]) -> tuple[Object, bool]:
    """What a route tells the filters, and whether all is valid. The valid guards hold in front of the 500 too."""
    settings: Object = {}
    is_valid = True
    for field in ("authorization", "basicAuth", "extAuth"):
        if field not in policy.spec:
            continue
        try:
            if field == "authorization":
                settings |= address_list(policy.spec[field], chain)
            elif field == "basicAuth":
                settings |= passwords(store, policy, chain)
            else:
                settings |= login(store, policy, chain, clusters)
        except Invalid as error:
            notes.append(f"{title(policy.sources[0])}: {error}")
            is_valid = False
    return settings, is_valid


def verdict(action: str) -> Object:
    config = typed("config.rbac.v3.Action", name=action, action=action.upper())
    return {"action": {"name": action, "typed_config": config}}


def address_list(spec: Object, chain: Chain) -> Object:
    matchers = []
    for rule in spec.get("rules", []):
        ranges = [address_range(text) for text in rule["principal"]["clientCIDRs"]]
        test = extension("ip", "matching.input_matchers.ip.v3.Ip", stat_prefix="client", cidr_ranges=ranges)
        matchers.append(
            {"predicate": predicate(SOURCE_ADDRESS, custom_match=test), "on_match": verdict(rule["action"])}
        )
    matcher = {"on_no_match": verdict(spec.get("defaultAction", "Deny"))}
    if matchers:
        matcher["matcher_list"] = {"matchers": matchers}
    return {chain.add("rbac", "RBAC"): per_route("rbac", "RBACPerRoute", rbac={"matcher": matcher})}


def passwords(store: Store, policy: Policy, chain: Chain) -> Object:
    owner = policy.owner("basicAuth")
    secret = store.follow(owner, policy.spec["basicAuth"]["users"], "Secret")
    text = text_at(secret, ".htpasswd").replace("\r\n", "\n")
    if not all(SHA_LINE.fullmatch(line.strip()) for line in text.splitlines() if line.strip()):
        raise Invalid(f"{title(secret)} has a line that is no user with a {{SHA}} hash")
    users = {"inline_string": text}
    name = chain.add("basic_auth", "BasicAuth", key_of(owner), is_disabled=True, users=users)
    return {name: per_route("basic_auth", "BasicAuthPerRoute", users=users)}


def header_names(names: list[str] | None) -> Object | None:
    return {"patterns": [{"exact": name, "ignore_case": True} for name in names]} if names else None


def login(store: Store, policy: Policy, chain: Chain, clusters: Clusters) -> Object:
    spec = policy.spec["extAuth"]
    http = spec["http"]
    owner = policy.owner("extAuth", "http", "backendRefs")
    cluster = clusters.add([destination(store, owner, reference) for reference in http["backendRefs"]], {})
    service = present(
        server_uri={"uri": "http://login", "cluster": cluster, "timeout": duration(spec.get("timeout", "10s"))},
        path_prefix=http.get("path"),
        path_override=http.get("pathOverride"),
        authorization_response=present(allowed_upstream_headers=header_names(http.get("headersToBackend"))),
    )
    fields = present(
        http_service=service,
        allowed_headers=header_names(spec.get("headersToExtAuth")),
        status_on_error={"code": spec["statusOnError"]} if "statusOnError" in spec else None,
    )
    name = chain.add("ext_authz", "ExtAuthz", key_of(policy.owner("extAuth")), is_disabled=True, **fields)
    return {name: per_route("ext_authz", "ExtAuthzPerRoute", check_settings={})}
