"""A BackendTrafficPolicy as Envoy's filters and route settings (gatewayapi/backendtrafficpolicy.go, xds/route.go)."""

from traffic.envoy.chain import ENABLED, Chain, per_route, predicate
from traffic.envoy.fields import Unmodelled
from traffic.envoy.model import Policy
from traffic.envoy.store import Invalid
from traffic.envoy.values import address_range, duration, extension, new_headers, present, seconds, size
from traffic.objects import Object, key_of

UNITS = {"Second": 1, "Minute": 60, "Hour": 3600, "Day": 86400}
NO_LIMIT = {"requests": 2**32 - 1, "unit": "Second"}
ALWAYS = {"default_value": {"numerator": 100}}
USUAL_TRIGGERS = ["connect-failure", "refused-stream", "unavailable", "cancelled", "retriable-status-codes"]
STATUS = "type.matcher.v3.HttpResponseStatusCodeMatchInput"
IS_LOCAL = "type.matcher.v3.HttpResponseLocalReplyMatchInput"


def tune(policy: Policy, chain: Chain, is_forwarded: bool) -> Object:
    """What a route tells the filters. A redirect or a fixed answer has no rate limit."""
    spec = policy.spec
    settings: Object = {}
    if "requestBuffer" in spec:
        limit = size(spec["requestBuffer"]["limit"])
        name = chain.add("buffer", "Buffer", is_disabled=True, max_request_bytes=limit)
        settings[name] = per_route("buffer", "BufferPerRoute", buffer={"max_request_bytes": limit})
    if "rateLimit" in spec:
        limits = rate_limit(spec["rateLimit"]["local"].get("rules", []))
        name = chain.add("local_ratelimit", "LocalRateLimit", stat_prefix="limit", max_dynamic_descriptors=10000)
        settings |= {name: limits} if is_forwarded else {}
    if "responseOverride" in spec:
        matcher = {"matcher_list": {"matchers": [override(rule) for rule in spec["responseOverride"]]}}
        owner = key_of(policy.sources[0])
        settings[chain.add("custom_response", "CustomResponse", owner, True, custom_response_matcher=matcher)] = ENABLED
    for each in spec.get("compressor", []):
        if (library := each["type"].lower()) in each:  # The type alone does nothing.
            least = size(each["minContentLength"]) if "minContentLength" in each else None
            fields: Object = {
                "compressor_library": extension(library, f"compression.{library}.compressor.v3.{each['type']}"),
                "response_direction_config": {"common_config": present(min_content_length=least)},
            }
            name = chain.add("compressor", "Compressor", library, True, **fields)
            settings[name] = per_route("compressor", "CompressorPerRoute", overrides={"response_direction_config": {}})
    return settings


def bucket(limit: Object) -> Object:
    count = limit["requests"]
    return {"max_tokens": count, "tokens_per_fill": count, "fill_interval": f"{UNITS[limit['unit']]}s"}


def rate_limit(rules: list[Object]) -> Object:
    """xds/local_ratelimit.go. The route gets no max_dynamic_descriptors, so Envoy remembers 20 clients."""
    shared = [rule["limit"] for rule in rules if not rule.get("clientSelectors")] or [NO_LIMIT]
    if len(shared) > 1 or any(UNITS[rule["limit"]["unit"]] % UNITS[shared[0]["unit"]] for rule in rules):
        raise Invalid("its rate limits do not fit together")
    limits, descriptors = [], []
    for index, rule in enumerate(rule for rule in rules if rule.get("clientSelectors")):
        if len(rule["clientSelectors"]) > 1:
            raise Unmodelled("the translator does not model several clientSelectors in a rule")
        source = rule["clientSelectors"][0]["sourceCIDR"]
        test = {"address_matcher": {"ranges": [address_range(source["value"])]}}
        actions = [test | {"descriptor_key": f"range-{index}", "descriptor_value": source["value"]}]
        entries = [{"key": f"range-{index}", "value": source["value"]}]
        if source.get("type") == "Distinct":
            client = "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
            actions.append(test | {"descriptor_key": f"client-{index}", "descriptor_value": client})
            entries.append({"key": f"client-{index}"})
        limits.append({"actions": [{"remote_address_match": action} for action in actions]})
        descriptors.append({"entries": entries, "token_bucket": bucket(rule["limit"])})
    return per_route(
        "local_ratelimit",
        "LocalRateLimit",
        stat_prefix="limit",
        token_bucket=bucket(shared[0]),
        filter_enabled=ALWAYS,
        filter_enforced=ALWAYS,
        always_consume_default_token_bucket=False,
        rate_limits=limits,
        descriptors=descriptors,
    )


def joined(how: str, predicates: list[Object]) -> Object:
    return predicates[0] if len(predicates) == 1 else {f"{how}_matcher": {"predicate": predicates}}


def override(rule: Object) -> Object:
    """xds/custom_response.go."""
    codes = [predicate(STATUS, value_match={"exact": str(code["value"])}) for code in rule["match"]["statusCodes"]]
    tests = [joined("or", codes)]
    if rule.get("source") in ("Local", "Backend"):
        tests.append(predicate(IS_LOCAL, value_match={"exact": "true" if rule["source"] == "Local" else "false"}))
    response = rule["response"]
    fields = present(
        status_code=response.get("statusCode"), response_headers_to_add=new_headers(response.get("header", {}))
    )
    action = extension("answer", "http.custom_response.local_response_policy.v3.LocalResponsePolicy", **fields)
    return {"predicate": joined("and", tests), "on_match": {"action": action}}


def forwarding(spec: Object, rule_timeout: str | None) -> Object:
    """Fields of a RouteAction. Without a timeout, Envoy gives a whole answer 15 seconds."""
    http = spec.get("timeout", {}).get("http", {})
    whole = rule_timeout or http.get("requestTimeout")
    idle = http.get("streamIdleTimeout")
    if whole and not idle:
        idle = "1h" if 0 < seconds(whole) < 3600 else whole
    return present(
        timeout=duration(whole),
        idle_timeout=duration(idle),
        retry_policy=retries(spec["retry"]) if "retry" in spec else None,
        hash_policy=hashed(spec.get("loadBalancer", {})),
        upgrade_configs=None if "requestBuffer" in spec else [{"upgrade_type": "websocket"}],
    )


def retries(spec: Object) -> Object:
    on = spec.get("retryOn", {"httpStatusCodes": [503]})
    return present(
        retry_on=",".join(on.get("triggers") or USUAL_TRIGGERS),
        retriable_status_codes=on.get("httpStatusCodes"),
        num_retries=spec.get("numRetries", 2),
        per_try_timeout=duration(spec.get("perRetry", {}).get("timeout")),
    )


def hashed(balancer: Object) -> list[Object]:
    match balancer.get("consistentHash") if balancer.get("type") == "ConsistentHash" else None:
        case {"type": "SourceIP"}:
            return [{"connection_properties": {"source_ip": True}}]
        case {"type": "Headers", "headers": headers}:
            return [{"header": {"header_name": each["name"]}} for each in headers]
        case {"type": "QueryParams", "queryParams": parameters}:
            return [{"query_parameter": {"name": each["name"]}} for each in parameters]
        case {"type": "Cookie", "cookie": cookie}:
            attributes = [{"name": name, "value": value} for name, value in cookie.get("attributes", {}).items()]
            return [{"cookie": present(name=cookie["name"], ttl=duration(cookie.get("ttl")), attributes=attributes)}]
        case _:
            return []
