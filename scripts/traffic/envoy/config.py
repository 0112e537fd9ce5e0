"""Puts one Gateway's listeners, routes and policies together (xds/translator.go)."""

from collections import defaultdict
from dataclasses import replace

from traffic.envoy import clients, fields, table
from traffic.envoy.chain import Chain
from traffic.envoy.clusters import Clusters, Resolve, socket_address
from traffic.envoy.guards import guard
from traffic.envoy.model import Entry, Listener
from traffic.envoy.policies import Policies
from traffic.envoy.routes import routed
from traffic.envoy.store import Invalid, Store
from traffic.envoy.tuning import forwarding, tune
from traffic.envoy.values import extension
from traffic.objects import Object, title

MANAGER = "filters.network.http_connection_manager.v3.HttpConnectionManager"
INSPECTOR = extension("inspector", "filters.listener.tls_inspector.v3.TlsInspector")
RUNTIME = {"re2.max_program_size.error_level": 2**32 - 1, "re2.max_program_size.warn_level": 1000}


class Translator:
    def __init__(self, store: Store, resolve: Resolve) -> None:
        for obj in store.objects:
            fields.check(obj)
        self.store = store
        self.clusters = Clusters(resolve)
        self.notes: list[str] = []  # What Envoy Gateway would report in a status, or pass over.
        self.security = Policies(store, "SecurityPolicy", self.notes)
        self.traffic = Policies(store, "BackendTrafficPolicy", self.notes)
        self.client = Policies(store, "ClientTrafficPolicy", self.notes)

    def bootstrap(self, address: str) -> Object:
        gateways = self.store.all("Gateway")
        if len(gateways) > 1:
            raise fields.Unmodelled("each Gateway would have an Envoy and an address of its own, and the rig has one")
        by_port = defaultdict(list)
        for listener in routed(self.store, gateways[0], self.notes) if gateways else []:
            by_port[listener.port].append(listener)
        ports = [self.port(each) | {"address": socket_address(address, number)} for number, each in by_port.items()]
        return {
            "layered_runtime": {"layers": [{"name": "static", "static_layer": RUNTIME}]},
            "static_resources": {
                "listeners": [port for port in ports if port["filter_chains"]],
                "clusters": self.clusters.named(),
            },
        }

    def client_policy(self, listener: Listener, siblings: list[Listener]) -> Object | None:
        """Plain listeners share their port's connection manager, so a policy for one of several is refused."""
        policy = self.client.of_listener(listener)
        is_own = policy is not self.client.closest(listener.gateway, None)
        if policy and is_own and listener.protocol == "HTTP" and len(siblings) > 1:
            self.notes.append(f"{title(policy)} has no effect: {listener.name} shares its port")
            return None
        return policy

    def port(self, listeners: list[Listener]) -> Object:
        """Plain listeners share one route table. Each HTTPS listener has its own, which SNI picks."""
        filters: list[Object] = []
        chains = [self.chain(listeners, listeners)] if listeners[0].protocol == "HTTP" else []
        for listener in listeners:
            if listener.protocol == "HTTPS":
                chains.append(self.chain([listener], listeners) | by_name([listener.hostname or "*"]))
            for names, action in listener.passed_through:
                if action.destinations:
                    cluster = self.clusters.add([replace(each, tls=None) for each in action.destinations], {})
                    proxy = extension(
                        "tcp", "filters.network.tcp_proxy.v3.TcpProxy", stat_prefix="tcp", cluster=cluster
                    )
                    chains.append({"filters": [proxy]} | by_name(names))
            policy = self.client_policy(listener, listeners)
            # One listener's PROXY protocol holds for the whole port.
            if policy and "proxyProtocol" in policy["spec"] and not filters:
                is_optional = policy["spec"]["proxyProtocol"].get("optional", False)
                message = "filters.listener.proxy_protocol.v3.ProxyProtocol"
                filters.append(extension("proxy", message, allow_requests_without_proxy_protocol=is_optional))
        filters += [INSPECTOR] * any("filter_chain_match" in chain for chain in chains)
        return {"listener_filters": filters, "filter_chains": chains, "per_connection_buffer_limit_bytes": 32768}

    def chain(self, listeners: list[Listener], siblings: list[Listener]) -> Object:
        filters = Chain()
        policy = self.client_policy(listeners[0], siblings)
        is_broken = False
        try:
            settings, socket = self.connection(listeners[0], siblings, policy, filters)
        except Invalid as error:
            self.notes.append(f"the ClientTrafficPolicy of {listeners[0].name}: {error}")
            settings, socket = self.connection(listeners[0], siblings, None, filters)
            is_broken = True
        hosts = []
        for listener in listeners:
            routes = defaultdict(list)
            for entry in listener.entries:
                routes[entry.host].append(self.route(listener, entry, filters, is_broken))
            hosts += [{"name": f"{listener.name}/{host}", "domains": [host], "routes": routes[host]} for host in routes]
        config = {"virtual_hosts": hosts, "ignore_port_in_host_matching": True}
        manager = extension(
            "http", MANAGER, stat_prefix="http", route_config=config, http_filters=filters.ordered(), **settings
        )
        return {"filters": [manager]} | socket

    def connection(
        self, listener: Listener, siblings: list[Listener], policy: Object | None, filters: Chain
    ) -> tuple[Object, Object]:
        settings = clients.manager_settings(policy["spec"] if policy else {}, filters)
        if listener.protocol == "HTTP":
            return settings, {}
        return settings, {"transport_socket": clients.tls_socket(self.store, listener, siblings, policy)}

    def route(self, listener: Listener, entry: Entry, filters: Chain, is_broken: bool) -> Object:
        action = entry.action
        settings = table.cors(action.cors, filters) if action.cors is not None else {}
        if security := self.security.of_entry(listener, entry):
            guards, is_valid = guard(self.store, security, filters, self.clusters, self.notes)
            settings |= guards
            is_broken |= not is_valid
        traffic = self.traffic.of_entry(listener, entry)
        try:
            is_forwarded = not (is_broken or action.status or action.redirect is not None)
            settings |= tune(traffic, filters, is_forwarded) if traffic else {}
        except Invalid as error:
            self.notes.append(f"the BackendTrafficPolicy of {title(entry.route)}: {error}")
            is_broken = True

        route = {"match": table.route_match(entry.match), "typed_per_filter_config": settings} | action.headers
        if any(name.startswith("compressor/") for name in settings):
            route["request_headers_to_remove"] = [*route.get("request_headers_to_remove", []), "accept-encoding"]
        if is_broken:
            return route | {"direct_response": {"status": 500}}
        if action.status:
            return route | {"direct_response": table.fixed_answer(action)}
        if action.redirect is not None:
            return route | {"redirect": table.redirect(action.redirect, entry.match, listener.port)}
        spec = traffic.spec if traffic else {}
        forward = self.clusters.choice(action, spec) | table.rewrites(action, entry.match)
        return route | {"route": forward | forwarding(spec, action.timeout)}


def by_name(names: list[str]) -> Object:
    return {} if names == ["*"] else {"filter_chain_match": {"server_names": names}}
