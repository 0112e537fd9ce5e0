"""What stands between the objects and Envoy's configuration."""

from dataclasses import dataclass, field

from traffic.objects import Object, key_of


@dataclass
class Destination:
    # A Service is NAMESPACE/NAME. Anything else is a name in DNS, or an address.
    endpoints: list[tuple[str, int]]
    weight: int = 1
    is_http2: bool = False
    is_named: bool = False  # In DNS.
    tls: Object | None = None  # Envoy's UpstreamTlsContext.


@dataclass
class Action:
    """What a rule does. A fixed answer beats a redirect, which beats the destinations."""

    status: int | None = None
    body: str = ""
    redirect: Object | None = None
    destinations: list[Destination] = field(default_factory=list)
    invalid_weight: int = 0
    new_host: str | None = None
    new_path: Object | None = None
    headers: Object = field(default_factory=dict)  # Fields of Envoy's Route.
    cors: Object | None = None
    timeout: str | None = None


@dataclass
class Match:
    kind: str = ""  # Empty if it has no path.
    path: str = ""
    headers: list[Object] = field(default_factory=list)
    parameters: list[Object] = field(default_factory=list)


@dataclass
class Policy:
    """A policy in force: its own object first, then that which it is merged with."""

    sources: list[Object]
    spec: Object

    def owner(self, *path: str) -> Object:
        """The object that gave this field, from whose namespace its references start."""
        own = self.sources[0]["spec"]
        for key in path:
            own = own.get(key) or {}
        return self.sources[0] if own else self.sources[-1]


@dataclass
class Entry:
    """One match of one rule, for one host."""

    route: Object
    rule: Object
    name: str
    host: str
    match: Match
    action: Action


@dataclass
class Listener:
    gateway: Object
    spec: Object
    is_ready: bool = True
    certificates: list[tuple[str, str]] = field(default_factory=list)  # Each with its key.
    entries: list[Entry] = field(default_factory=list)
    passed_through: list[tuple[list[str], Action]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{key_of(self.gateway)}/{self.spec['name']}"

    @property
    def port(self) -> int:
        return int(self.spec["port"])

    @property
    def protocol(self) -> str:
        return str(self.spec["protocol"])

    @property
    def hostname(self) -> str:
        return str(self.spec.get("hostname", ""))
