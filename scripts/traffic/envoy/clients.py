"""A ClientTrafficPolicy as the settings of a listener (gatewayapi/clienttrafficpolicy.go, xds/listener.go)."""

import subprocess
from functools import cache

from traffic.envoy.chain import Chain
from traffic.envoy.model import Listener
from traffic.envoy.store import Invalid, Store
from traffic.envoy.values import address_range, checked_headers, extension
from traffic.objects import Object

UNDERSCORES = {"Allow": "ALLOW", "RejectRequest": "REJECT_REQUEST", "DropHeader": "DROP_HEADER"}
ESCAPED_SLASHES = {
    "KeepUnchanged": "KEEP_UNCHANGED",
    "RejectRequest": "REJECT_REQUEST",
    "UnescapeAndForward": "UNESCAPE_AND_FORWARD",
    "UnescapeAndRedirect": "UNESCAPE_AND_REDIRECT",
}


def manager_settings(spec: Object, chain: Chain) -> Object:
    """Fields of the HttpConnectionManager."""
    headers, path = spec.get("headers", {}), spec.get("path", {})
    detectors = address_detectors(spec.get("clientIPDetection", {}))
    underscores = UNDERSCORES[headers.get("withUnderscoresAction", "RejectRequest")]
    settings = {
        "server_header_transformation": "PASS_THROUGH",
        "use_remote_address": not detectors,
        "original_ip_detection_extensions": detectors,
        "normalize_path": True,
        "merge_slashes": not path.get("disableMergeSlashes"),
        "path_with_escaped_slashes_action": ESCAPED_SLASHES[path.get("escapedSlashesAction", "UnescapeAndRedirect")],
        "common_http_protocol_options": {"headers_with_underscores_action": underscores},
        "strip_trailing_host_dot": headers.get("host", {}).get("stripTrailingHostDot", False),
    }
    if (certificate := headers.get("xForwardedClientCert", {})).get("mode") == "SanitizeSet":
        settings["forward_client_cert_details"] = "SANITIZE_SET"
        settings["set_current_client_cert_details"] = {
            detail.lower(): True for detail in certificate.get("certDetailsToAdd", [])
        }
    if "earlyRequestHeaders" in headers:
        message = "http.early_header_mutation.header_mutation.v3.HeaderMutation"
        early = extension("early", message, mutations=mutations(headers["earlyRequestHeaders"]))
        settings["early_header_mutation_extensions"] = [early]
    if "lateResponseHeaders" in headers:
        late = {"response_mutations": mutations(headers["lateResponseHeaders"])}
        chain.add("header_mutation", "HeaderMutation", mutations=late)
    return settings


def mutations(modifier: Object) -> list[Object]:
    """Removals come last, so a header cannot be copied and then kept."""
    found = [{"append": option} for option in checked_headers(modifier)]
    found += [{"remove": name} for name in modifier.get("remove", [])]
    if not found:
        raise Invalid("a header modifier is empty")
    return found


def address_detectors(spec: Object) -> list[Object]:
    forwarded = "http.original_ip_detection.xff.v3.XffConfig"
    match spec:
        case {"customHeader": header}:
            fields = {"header_name": header["name"], "allow_extension_to_set_address_as_trusted": True}
            fields |= {"reject_with_status": {"code": 403}} if header.get("failClosed") else {}
            return [extension("header", "http.original_ip_detection.custom_header.v3.CustomHeaderConfig", **fields)]
        case {"xForwardedFor": {"trustedCIDRs": texts}}:
            ranges = {"cidrs": [address_range(text) for text in texts]}
            return [extension("xff", forwarded, xff_trusted_cidrs=ranges, skip_xff_append=False)]
        case {"xForwardedFor": {"numTrustedHops": hops}}:
            return [extension("xff", forwarded, xff_num_trusted_hops=max(hops - 1, 0), skip_xff_append=False)]
        case _:
            return []


def tls_socket(store: Store, listener: Listener, siblings: list[Listener], policy: Object | None) -> Object:
    spec = policy["spec"].get("tls", {}) if policy else {}
    usual = ["http/1.1"] if listener.name in overlapping(siblings) else ["h2", "http/1.1"]
    common: Object = {
        "alpn_protocols": spec.get("alpnProtocols", usual),
        "tls_certificates": [
            {"certificate_chain": {"inline_string": chain}, "private_key": {"inline_string": key}}
            for chain, key in listener.certificates
        ],
    }
    context: Object = {"disable_stateless_session_resumption": True, "disable_stateful_session_resumption": True}
    if policy and (validation := spec.get("clientValidation")) is not None:
        mode = validation.get("mode", "VerifyIfGiven" if validation.get("optional") else "RequireAndVerify")
        authorities = store.authorities(policy, validation.get("caCertificateRefs", []))
        common["validation_context"] = {"trusted_ca": {"inline_string": authorities}} if authorities else {}
        if mode in ("Request", "RequireAny"):
            common["validation_context"]["trust_chain_verification"] = "ACCEPT_UNTRUSTED"
        elif not authorities:
            raise Invalid(f"{mode} needs caCertificateRefs")
        context["require_client_certificate"] = mode in ("RequireAny", "RequireAndVerify")
    message = "transport_sockets.tls.v3.DownstreamTlsContext"
    return extension("envoy.transport_sockets.tls", message, common_tls_context=common, **context)


def overlapping(listeners: list[Listener]) -> set[str]:
    """The listeners of a port that lose HTTP/2 (gatewayapi/listener.go). Once marked, one is not compared again."""
    found: set[str] = set()
    for index, one in enumerate(listeners):
        if one.name not in found:
            rivals = {other.name for other in listeners[index + 1 :] if share_a_name(one, other)} - found
            found |= rivals | {one.name} if rivals else set()
    return found


def share_a_name(one: Listener, other: Listener) -> bool:
    ours, theirs = ([name for chain, _ in each.certificates for name in names_in(chain)] for each in (one, other))
    return any(a in (b, wildcard_of(b)) or b == wildcard_of(a) for a in ours for b in theirs)


def wildcard_of(name: str) -> str:
    return f"*.{name.partition('.')[2]}"


@cache
def names_in(certificate: str) -> list[str]:
    command = ["openssl", "x509", "-noout", "-ext", "subjectAltName"]
    words = subprocess.run(command, input=certificate, capture_output=True, text=True, check=True).stdout.split()
    return [word.removeprefix("DNS:").rstrip(",") for word in words if word.startswith("DNS:")]
