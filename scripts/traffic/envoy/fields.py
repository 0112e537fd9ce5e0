"""The fields that the translator models. Any other is an error, so that none is ignored by accident."""

from collections.abc import Iterator
from typing import Any

from traffic.objects import GATEWAY_GROUP, Object, group_of, title

ENVOY_GROUP = "gateway.envoyproxy.io"


class Unmodelled(Exception):
    pass


def under(prefix: str, fields: str) -> str:
    return " ".join(f"{prefix}.{field}" for field in fields.split())


# A word is a field's path without its indexes. `=A|B` limits its values, and `.*` stands for any keys.
REFERENCE = "group kind name namespace"
BACKEND = f"{REFERENCE} port weight"
NEW_HEADERS = "set.name set.value add.name add.value"
NEW_PATH = "path.type=ReplaceFullPath|ReplacePrefixMatch path.replaceFullPath path.replacePrefixMatch"
TARGET = "group kind=Gateway|HTTPRoute|GRPCRoute name sectionName"
TARGETS = f"{under('targetRefs', TARGET)} {under('targetRef', TARGET)}"
MERGE = "mergeType=StrategicMerge|JSONMerge"
FILTERS = [
    "type=RequestRedirect|URLRewrite|RequestHeaderModifier|ResponseHeaderModifier|CORS|ExtensionRef",
    under("requestRedirect", f"scheme=http|https hostname port statusCode=301|302|303|307|308 {NEW_PATH}"),
    under("urlRewrite", f"hostname {NEW_PATH}"),
    under("requestHeaderModifier", f"{NEW_HEADERS} remove"),
    under("responseHeaderModifier", f"{NEW_HEADERS} remove"),
    under("cors", "allowOrigins allowMethods allowHeaders exposeHeaders allowCredentials maxAge"),
    under("extensionRef", "group kind name"),
]
ROUTE = [
    under("parentRefs", "group kind=Gateway name namespace sectionName port"),
    "hostnames rules.name",
    under("rules.backendRefs", BACKEND),
]
RULES = [under("rules.matches.headers", "type name value"), under("rules.filters", " ".join(FILTERS))]
MODELLED = {
    "Gateway": [
        "gatewayClassName infrastructure.annotations.* infrastructure.labels.*",
        under("listeners", "name hostname port protocol=HTTP|HTTPS|TLS|TCP|UDP tls.mode"),
        under("listeners.tls.certificateRefs", REFERENCE),
        under("listeners.allowedRoutes", "kinds.group kinds.kind namespaces.from namespaces.selector.matchLabels.*"),
    ],
    "HTTPRoute": [
        *ROUTE,
        *RULES,
        under("rules.matches", "path.type path.value method queryParams.type queryParams.name queryParams.value"),
        "rules.timeouts.request rules.timeouts.backendRequest",
    ],
    "GRPCRoute": [*ROUTE, *RULES, under("rules.matches.method", "type=Exact service method")],
    "TLSRoute": ROUTE,
    "ReferenceGrant": ["from.group from.kind from.namespace to.group to.kind to.name"],
    "BackendTLSPolicy": [
        under("targetRefs", "group kind name sectionName"),
        under("validation", "hostname wellKnownCACertificates=System"),
        under("validation.caCertificateRefs", "group kind name"),
    ],
    "SecurityPolicy": [
        TARGETS,
        MERGE,
        under("authorization", "defaultAction rules.name rules.action rules.principal.clientCIDRs"),
        under("basicAuth.users", REFERENCE),
        under("extAuth", "headersToExtAuth statusOnError timeout http.path http.pathOverride http.headersToBackend"),
        under("extAuth.http.backendRefs", BACKEND),
    ],
    "BackendTrafficPolicy": [
        TARGETS,
        MERGE,
        "timeout.tcp.connectTimeout timeout.http.requestTimeout timeout.http.streamIdleTimeout",
        "retry.numRetries retry.retryOn.triggers retry.retryOn.httpStatusCodes retry.perRetry.timeout",
        "loadBalancer.type=RoundRobin|LeastRequest|ConsistentHash",
        under("loadBalancer.consistentHash", "type=SourceIP|Headers|Cookie|QueryParams headers.name queryParams.name"),
        under("loadBalancer.consistentHash.cookie", "name ttl attributes.*"),
        "rateLimit.type=Local",
        under("rateLimit.local.rules", "limit.requests limit.unit=Second|Minute|Hour|Day"),
        under("rateLimit.local.rules.clientSelectors.sourceCIDR", "type value"),
        "requestBuffer.limit compressor.type=Gzip|Brotli compressor.gzip compressor.brotli compressor.minContentLength",
        under("responseOverride", "source match.statusCodes.type=Value match.statusCodes.value response.statusCode"),
        under("responseOverride.response.header", NEW_HEADERS),
    ],
    "ClientTrafficPolicy": [
        TARGETS,
        "headers.withUnderscoresAction headers.host.stripTrailingHostDot proxyProtocol.optional tls.alpnProtocols",
        under("headers.earlyRequestHeaders", f"{NEW_HEADERS} remove"),
        "headers.xForwardedClientCert.mode=Sanitize|SanitizeSet headers.xForwardedClientCert.certDetailsToAdd",
        under("headers.lateResponseHeaders", f"{NEW_HEADERS} remove"),
        under("clientIPDetection", "xForwardedFor.trustedCIDRs xForwardedFor.numTrustedHops"),
        under("clientIPDetection.customHeader", "name failClosed"),
        "path.escapedSlashesAction path.disableMergeSlashes tls.clientValidation.mode tls.clientValidation.optional",
        under("tls.clientValidation.caCertificateRefs", REFERENCE),
    ],
    "HTTPRouteFilter": [
        under("urlRewrite.path", "type=ReplaceRegexMatch replaceRegexMatch.pattern replaceRegexMatch.substitution"),
        under("directResponse", "statusCode contentType body.type=Inline body.inline"),
        under("directResponse.header", NEW_HEADERS),
    ],
    "Backend": [
        "type=Endpoints endpoints.fqdn.hostname endpoints.fqdn.port endpoints.ip.address endpoints.ip.port",
        "appProtocols=gateway.envoyproxy.io/h2c tls.insecureSkipVerify tls.sni",
    ],
}
# The rig sends no plain TCP or UDP, and takes every class for Envoy Gateway's.
IGNORED = ("TCPRoute", "UDPRoute", "GatewayClass")


def check(obj: Object) -> None:
    if group_of(obj) not in (GATEWAY_GROUP, ENVOY_GROUP) or obj["kind"] in IGNORED:
        return
    if obj["kind"] not in MODELLED:
        raise Unmodelled(f"{title(obj)}: the translator does not model this kind")
    words = (word.partition("=") for line in MODELLED[obj["kind"]] for word in line.split())
    known = {f"spec.{path}": values for path, _, values in words}
    for field in strangers("spec", obj.get("spec") or {}, known):
        raise Unmodelled(f"{title(obj)}: the translator does not model {field}")


def strangers(path: str, value: Any, known: dict[str, str]) -> Iterator[str]:
    if f"{path}.*" in known:
        return
    if path not in known and not any(each.startswith(f"{path}.") for each in known):
        yield path
    elif isinstance(value, dict):
        for key, child in value.items():
            yield from strangers(f"{path}.{key}", child, known)
    elif isinstance(value, list):
        for item in value:
            yield from strangers(path, item, known)
    elif known.get(path) and str(value) not in known[path].split("|"):
        yield f"{path}: {value}"
