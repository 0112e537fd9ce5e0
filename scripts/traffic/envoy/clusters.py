"""Envoy's clusters (xds/cluster.go)."""

from collections.abc import Callable

from traffic.envoy.model import Action, Destination
from traffic.envoy.values import duration, extension, typed
from traffic.objects import Object

# From a Destination's endpoint to the address and port that stand for it. None if the name is not in DNS.
Resolve = Callable[[str, int], tuple[str, int] | None]

BY_WEIGHT: Object = {"locality_lb_config": {"locality_weighted_lb_config": {}}}
BALANCERS = {
    "LeastRequest": extension("lb", "load_balancing_policies.least_request.v3.LeastRequest", **BY_WEIGHT),
    "RoundRobin": extension("lb", "load_balancing_policies.round_robin.v3.RoundRobin", **BY_WEIGHT),
    # Its table is smaller than Envoy Gateway's, which takes long to fill.
    "ConsistentHash": extension("lb", "load_balancing_policies.maglev.v3.Maglev", table_size=1009),
}
PROTOCOL_OPTIONS = "extensions.upstreams.http.v3.HttpProtocolOptions"


def socket_address(address: str, port: int) -> Object:
    return {"socket_address": {"address": address, "port_value": port}}


class Clusters:
    def __init__(self, resolve: Resolve) -> None:
        self.resolve = resolve
        self.all: list[Object] = []

    def choice(self, action: Action, tuning: Object) -> Object:
        """The fields of a RouteAction. Backends of one sort share a cluster, in which each is a locality."""
        if not action.invalid_weight and len({each.is_named for each in action.destinations}) == 1:
            return {"cluster": self.add(action.destinations, tuning)}
        weighted = [{"name": self.add([each], tuning), "weight": each.weight} for each in action.destinations]
        weighted += [{"name": "invalid", "weight": action.invalid_weight}] * bool(action.invalid_weight)
        return {"weighted_clusters": {"clusters": weighted}, "cluster_not_found_response_code": "INTERNAL_SERVER_ERROR"}

    def add(self, destinations: list[Destination], tuning: Object) -> str:
        balancer = BALANCERS[tuning.get("loadBalancer", {}).get("type", "LeastRequest")]
        localities = [self.locality(str(index), each) for index, each in enumerate(destinations)]
        cluster: Object = {
            "connect_timeout": duration(tuning.get("timeout", {}).get("tcp", {}).get("connectTimeout", "10s")),
            "load_balancing_policy": {"policies": [{"typed_extension_config": balancer}]},
            "load_assignment": {"cluster_name": "any", "endpoints": localities},
            "typed_extension_protocol_options": {f"envoy.{PROTOCOL_OPTIONS}": protocol_options(destinations)},
            "transport_socket_matches": [
                {"name": str(index), "match": {"name": str(index)}, "transport_socket": tls_socket(each.tls)}
                for index, each in enumerate(destinations)
                if each.tls is not None
            ],
        }
        if all(each.tls is not None for each in destinations):
            cluster["transport_socket"] = tls_socket({})
        if cluster not in self.all:
            self.all.append(cluster)
        return f"cluster-{self.all.index(cluster)}"

    def locality(self, name: str, destination: Destination) -> Object:
        metadata = {"filter_metadata": {"envoy.transport_socket_match": {"name": name}}}
        found = filter(None, (self.resolve(*endpoint) for endpoint in destination.endpoints))
        endpoints = [{"endpoint": {"address": socket_address(*each)}, "metadata": metadata} for each in found]
        return {"locality": {"region": name}, "load_balancing_weight": destination.weight, "lb_endpoints": endpoints}

    def named(self) -> list[Object]:
        return [{"name": f"cluster-{index}"} | cluster for index, cluster in enumerate(self.all)]


def tls_socket(context: Object) -> Object:
    return extension("envoy.transport_sockets.tls", "transport_sockets.tls.v3.UpstreamTlsContext", **context)


def protocol_options(destinations: list[Destination]) -> Object:
    options = typed(PROTOCOL_OPTIONS)
    is_tls = all(each.tls is not None for each in destinations)
    if is_tls and not any("sni" in (each.tls or {}) for each in destinations):
        options["upstream_http_protocol_options"] = {"auto_sni": True}
    if any(each.is_http2 for each in destinations):
        return options | {"explicit_http_config": {"http2_protocol_options": {}}}
    return options | ({"auto_config": {}} if is_tls else {"explicit_http_config": {"http_protocol_options": {}}})
