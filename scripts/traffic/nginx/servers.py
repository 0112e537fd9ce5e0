"""From Ingresses to servers and locations, by the rules of the controller (internal/ingress/controller)."""

from dataclasses import dataclass, field, replace

from traffic.certificates import Certificate, fallback
from traffic.nginx.controller import controller_of, is_on
from traffic.nginx.ingress import HOSTLESS, PREFIX, Backend, Ingress, Path, oldest_first
from traffic.site import Site

# A default backend without rules takes its Ingress's annotations, except these.
NOT_FOR_CATCH_ALL = ("redirect", "rewrite-target", "use-regex", "app-root", "preserve-trailing-slash")


@dataclass
class Location:
    path: str
    is_exact: bool
    ingress: Ingress
    backend: Backend | None  # None answers 404.
    is_implied: bool = False
    listed: str = "/"  # The path as its Ingress has it.

    @property
    def rewrites(self) -> bool:
        return self.ingress["rewrite-target"] not in ("", self.path)

    @property
    def wants_regex(self) -> bool:
        return self.rewrites or self.ingress.flag("use-regex")


@dataclass
class ClientCheck:
    """How a host checks client certificates."""

    authority: Certificate
    ingress: Ingress


@dataclass
class Server:
    host: str
    locations: list[Location]
    aliases: list[str] = field(default_factory=list)
    certificate: Certificate | None = None
    www: str | None = None  # The name that redirects here.
    snippet: str = ""
    client_check: ClientCheck | None = None
    is_shut: bool = False  # An Ingress names an authority that the controller cannot use.

    @property
    def is_regex(self) -> bool:
        return any(location.wants_regex for location in self.locations)


@dataclass
class Canary:
    backend: Backend
    ingress: Ingress


@dataclass
class Model:
    servers: dict[str, Server]
    canaries: dict[Backend, Canary]
    settings: dict[str, str]


def build(site: Site) -> Model:
    ingresses = oldest_first(site.objects)
    primaries = [ingress for ingress in ingresses if not ingress.flag("canary")]
    settings = controller_of(site.objects).settings
    canary_backends = find_canary_backends(ingresses)
    servers = create_servers(primaries)
    for ingress in primaries:
        for host in ingress.hosts():
            server = servers[host]
            server.aliases = server.aliases or ingress.words("server-alias")
            server.snippet = server.snippet or ingress["server-snippet"]
            if not server.certificate and ingress.spec.get("tls"):
                server.certificate = choose_certificate(host, ingress, site.certificates)
    for ingress in ingresses:
        for path in ingress.paths():
            server = servers.get(path.host, servers[HOSTLESS])
            if ingress["auth-tls-secret"]:
                check_clients(server, ingress, site.certificates, settings)
            if path.backend not in canary_backends:
                add_location(server, ingress, path)
    canaries = join_canaries(ingresses, servers, canary_backends)
    for server in servers.values():
        server.aliases = [alias for alias in server.aliases if alias not in servers]
        if server.www in servers:
            server.www = None
        server.locations.sort(key=lambda location: (len(location.path), location.path), reverse=True)
        server.locations = split_prefixes(server.locations)
    # Of two servers with one alias, nginx keeps the first.
    return Model(dict(sorted(servers.items())), canaries, settings)


def find_canary_backends(ingresses: list[Ingress]) -> dict[Backend, Ingress]:
    """The oldest Ingress that names a backend decides whether it is a canary, and with which settings."""
    owners: dict[Backend, Ingress] = {}
    for ingress in ingresses:
        if default := ingress.default_backend():
            owners[default] = ingress
        for path in ingress.paths():
            owners.setdefault(path.backend, ingress)
    return {backend: ingress for backend, ingress in owners.items() if ingress.flag("canary")}


def create_servers(ingresses: list[Ingress]) -> dict[str, Server]:
    no_redirect = {PREFIX + "ssl-redirect": "false"}
    catch_all = Location("/", False, Ingress(annotations=no_redirect), None, is_implied=True)
    servers = {HOSTLESS: Server(HOSTLESS, [catch_all])}
    for ingress in ingresses:
        default = ingress.default_backend()
        if default and not ingress.hosts() and catch_all.is_implied:
            kept = {key: value for key, value in ingress.annotations.items() if not key.endswith(NOT_FOR_CATCH_ALL)}
            catch_all.ingress = replace(ingress, annotations=kept | no_redirect)
            catch_all.backend = default
            catch_all.is_implied = False
        for host in ingress.hosts():
            servers.setdefault(host, Server(host, [Location("/", False, ingress, default, is_implied=True)]))
    return servers


def choose_certificate(host: str, ingress: Ingress, certificates: list[Certificate]) -> Certificate:
    existing = {certificate.secret: certificate for certificate in certificates}
    entries = [entry for entry in ingress.spec["tls"] if host in entry.get("hosts", [])][:1] or ingress.spec["tls"]
    for entry in entries:
        certificate = existing.get(f"{ingress.namespace}/{entry.get('secretName')}")
        if certificate and certificate.covers(host):
            return certificate
    return fallback()


def check_clients(server: Server, ingress: Ingress, certificates: list[Certificate], settings: dict[str, str]) -> None:
    secret = ingress["auth-tls-secret"]
    authority = next((each for each in certificates if each.secret == secret), None)
    may_read = secret.startswith(f"{ingress.namespace}/") or is_on(settings.get("allow-cross-namespace-resources"))
    if authority and may_read:
        server.client_check = server.client_check or ClientCheck(authority, ingress)
    else:
        server.is_shut = True


def add_location(server: Server, ingress: Ingress, path: Path) -> None:
    added = Location(path.text, path.is_exact, ingress, path.backend, listed=path.text)
    # Only the first location with this text is looked at, whatever its type.
    index = next((index for index, location in enumerate(server.locations) if location.path == path.text), None)
    if index is None or server.locations[index].is_exact != path.is_exact:
        server.locations.append(added)
    elif server.locations[index].is_implied:
        server.locations[index] = added
    else:
        return
    if ingress.flag("from-to-www-redirect") and server.host != HOSTLESS:
        server.www = server.host[4:] if server.host.startswith("www.") else f"www.{server.host}"


def join_canaries(
    ingresses: list[Ingress], servers: dict[str, Server], canary_backends: dict[Backend, Ingress]
) -> dict[Backend, Canary]:
    """A canary joins the primary's backend, so it applies wherever that backend is used."""
    joined: dict[Backend, Canary] = {}
    deleted: set[Backend] = set()
    for path in (path for ingress in ingresses if ingress.flag("canary") for path in ingress.paths()):
        if path.host not in servers or path.backend in deleted:
            continue
        locations = servers[path.host].locations
        same = [each for each in locations if (each.path, each.is_exact) == (path.text, path.is_exact)]
        primary = next((location.backend for location in same if location.backend), None)
        if primary:
            joined.setdefault(primary, Canary(path.backend, canary_backends.get(path.backend, Ingress())))
        else:
            deleted.add(path.backend)  # One path without a primary costs the canary all its paths.
    return {primary: canary for primary, canary in joined.items() if canary.backend not in deleted}


def split_prefixes(locations: list[Location]) -> list[Location]:
    """Prefix /a becomes /a/ and, unless there is one, Exact /a."""
    exact = {location.path for location in locations if location.is_exact}
    result = []
    for location in locations:
        if location.path == "/" or location.is_exact or location.wants_regex:
            result.append(location)
            continue
        result.append(replace(location, path=location.path.removesuffix("/") + "/"))
        if location.path not in exact:
            result.append(replace(location, is_exact=True))
    return result
