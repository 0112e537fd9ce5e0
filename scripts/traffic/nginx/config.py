"""Writes nginx.conf for a model.

Two additions serve the tests. Each answer says in X-Server and X-Location which blocks gave it. And a request for
`Host: lN.forced` is handled by location N, as if it had matched there and had asked for the host in X-Asked-Host.
"""

import base64
import re
from collections.abc import Iterator
from pathlib import Path

from traffic.certificates import Certificate, fallback
from traffic.network import POD_ADDRESS, PROXY_ADDRESS
from traffic.nginx.ingress import HOSTLESS, Backend, Ingress
from traffic.nginx.servers import Canary, Location, Model, Server
from traffic.objects import key_of, title
from traffic.rig import Rig
from traffic.site import Site

ACME = "/.well-known/acme-challenge"
NOT_FOUND = f"{PROXY_ADDRESS}:8181"
UNAVAILABLE = f"{PROXY_ADDRESS}:8182"

PREAMBLE = f"""
daemon off; master_process off; user root; pid nginx.pid;
events {{ worker_connections 1024; }}
http {{
access_log off;
client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; scgi_temp_path scgi; uwsgi_temp_path uwsgi;
map_hash_bucket_size 256; server_names_hash_bucket_size 256; server_names_hash_max_size 8192;
variables_hash_max_size 8192;
ssl_certificate $certificate; ssl_certificate_key $certificate;
http2 on; proxy_http_version 1.1; port_in_redirect off;
map $http_x_asked_host $asked_host {{ "" $http_host; default $http_x_asked_host; }}
map $request_uri $without_closing_slash {{ "~^(?<kept>.*)/$" $kept; default $request_uri; }}
map $scheme:$asked_certificate $could_use_https {{ "~^http:." 1; default 0; }}
server {{ listen {NOT_FOUND}; client_max_body_size 0; return 404; }}
server {{ listen {UNAVAILABLE}; client_max_body_size 0; return 503; }}
"""


def quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def name_pattern(host: str) -> str:
    """A wildcard stands for one label."""
    return quote(rf"~^[\w-]+{re.escape(host[1:])}$") if host.startswith("*.") else host


def listen(flags: str = "") -> str:
    return f"listen {PROXY_ADDRESS}:80 {flags}; listen {PROXY_ADDRESS}:443 ssl {flags};"


def numbered(model: Model) -> list[Location]:
    return [location for server in model.servers.values() for location in server.locations]


class Writer:
    def __init__(self, rig: Rig, folder: Path, site: Site, model: Model) -> None:
        self.rig = rig
        self.folder = folder
        self.model = model
        self.objects = {title(obj): obj for obj in site.objects}
        self.numbers = {id(location): number for number, location in enumerate(numbered(model))}
        self.declarations: list[str] = []  # Maps and zones, which stand outside the servers.
        self.zones: dict[tuple[Ingress, str], str] = {}
        self.choices: dict[Backend | None, str] = {}

    def config(self) -> str:
        servers = [line for server in self.model.servers.values() for line in self.server(server)]
        return "\n".join([PREAMBLE, *real_address(self.model.settings), *self.certificate_maps(), *self.declarations, *servers, "}"])

    def file(self, name: str, text: str) -> Path:
        path = self.folder / name.replace("/", "_")
        path.write_text(text)
        return path

    def certificate_maps(self) -> Iterator[str]:
        """A certificate is looked up by the name and then by its wildcard, whichever server answers."""

        def pem(certificate: Certificate) -> Path:
            return self.file(f"{certificate.secret}.pem", certificate.key + certificate.pem)

        entries: dict[str, Path] = {}
        for server in self.model.servers.values():
            if server.certificate and server.host != HOSTLESS:
                others = [name for name in [*server.aliases, server.www] if name and server.certificate.covers(name)]
                entries |= {name_pattern(name): pem(server.certificate) for name in [server.host, *others]}
        table = " ".join(f"{name} {path};" for name, path in entries.items())
        yield f"map $ssl_server_name $certificate {{ {table} default {pem(fallback())}; }}"
        yield f'map $asked_host $asked_certificate {{ {table} default ""; }}'

    def server(self, server: Server) -> Iterator[str]:
        label = f'add_header X-Server "{server.host}" always;'
        if server.www:
            redirect = f"return 308 $scheme://{server.host}$without_closing_slash;"
            yield f"server {{ {listen()} server_name {server.www}; {label} {redirect} }}"
        names = " ".join(["_" if server.host == HOSTLESS else name_pattern(server.host), *server.aliases])
        yield f"server {{ {listen('default_server' if server.host == HOSTLESS else '')} server_name {names}; {label}"
        for location in server.locations:
            if root := location.ingress["app-root"]:
                yield f"if ($uri = /) {{ return 302 $scheme://$asked_host{root}; }}"
        is_regex = server.is_regex
        for location in server.locations:
            plain = f"{'=' if location.is_exact else ''} {quote(location.path)}"
            yield from self.location(f"~* {quote('^' + location.path)}" if is_regex else plain, location, label)
        yield "}"
        for location in server.locations:
            yield f"server {{ {listen()} server_name l{self.numbers[id(location)]}.forced;"
            yield from self.location("/", location, label)
            yield "}"

    def location(self, match: str, location: Location, label: str) -> Iterator[str]:
        number = self.numbers[id(location)]
        ingress = location.ingress
        labels = f"{label} add_header X-Location {number} always;"
        if ingress["auth-url"]:
            yield f"location = /_auth{number} {{ internal; client_max_body_size 0; proxy_pass_request_body off;"
            yield f'proxy_set_header Content-Length ""; proxy_pass {ingress["auth-url"]}; }}'
        if ingress["auth-signin"]:
            # The controller appends the asked address as `rd`, escaped by a module that this nginx lacks.
            signin = ingress["auth-signin"].replace("$escaped_request_uri", "$request_uri")
            back = "" if "rd=" in signin else f"{'&' if '?' in signin else '?'}rd=$scheme://$asked_host$request_uri"
            yield f"location @signin{number} {{ {labels} return 302 {signin}{back}; }}"
        yield f"location {match} {{ {labels}"
        if ingress["auth-type"] and not self.password_file(ingress):
            yield "return 503; }"
            return
        yield from self.cors(ingress)
        yield from redirects(location)
        yield from self.limits(ingress)
        yield from address_lists(ingress)
        if not location.path.startswith(ACME):
            yield from self.logins(ingress, number)
        yield from self.forward(location)
        yield "}"

    def cors(self, ingress: Ingress) -> Iterator[str]:
        if ingress.flag("enable-cors"):
            origins = ingress.words("cors-allow-origin")
            allowed = self.map("$http_origin", dict.fromkeys(origins, "$http_origin"), '""' if origins else "*")
            is_preflight = self.map(f"$request_method:{allowed}", {"~^OPTIONS:.": "1"}, "0")
            yield f"add_header Access-Control-Allow-Origin {allowed} always; if ({is_preflight}) {{ return 204; }}"

    def password_file(self, ingress: Ingress) -> Path | None:
        name = ingress["auth-secret"]
        secret = self.objects.get(f"Secret {name if '/' in name else f'{ingress.namespace}/{name}'}")
        if not secret:
            return None
        data = {key: base64.b64decode(value).decode() for key, value in secret.get("data", {}).items()}
        data |= secret.get("stringData", {})
        is_map = ingress["auth-secret-type"] == "auth-map"
        lines = "".join(f"{user}:{hashed}\n" for user, hashed in data.items()) if is_map else data.get("auth")
        return self.file(f"{key_of(secret)}.passwd", lines) if lines else None

    def logins(self, ingress: Ingress, number: int) -> Iterator[str]:
        if ingress["auth-url"]:
            yield f"auth_request /_auth{number};"
            for index, header in enumerate(ingress.words("auth-response-headers")):
                yield f"auth_request_set $granted{index} $upstream_http_{variable(header)};"
                yield f"proxy_set_header {header} $granted{index};"
        if ingress["auth-signin"]:
            yield f"error_page 401 = @signin{number};"
        if ingress["auth-type"]:
            yield f"auth_basic {quote(ingress['auth-realm'])}; auth_basic_user_file {self.password_file(ingress)};"
            yield 'proxy_set_header Authorization "";'
        if ingress["satisfy"]:
            yield f"satisfy {ingress['satisfy']};"

    def limits(self, ingress: Ingress) -> Iterator[str]:
        yield f"client_max_body_size {ingress['proxy-body-size'] or '1m'};"
        if count := ingress["limit-connections"]:
            yield f"limit_conn {self.zone(ingress, 'limit_conn_zone', '')} {count};"
        for annotation, unit in [("limit-rps", "s"), ("limit-rpm", "m")]:
            if rate := ingress[annotation]:
                burst = int(rate) * int(ingress["limit-burst-multiplier"] or 5)
                zone = self.zone(ingress, "limit_req_zone", f"rate={rate}r/{unit}")
                yield f"limit_req zone={zone} burst={burst} nodelay;"

    def zone(self, ingress: Ingress, directive: str, rate: str) -> str:
        """All paths of an Ingress count together."""
        if (ingress, rate) not in self.zones:
            name = self.zones[ingress, rate] = f"zone{len(self.zones)}"
            self.declarations.append(f"{directive} $binary_remote_addr zone={name}:64k {rate};")
        return self.zones[ingress, rate]

    def forward(self, location: Location) -> Iterator[str]:
        ingress = location.ingress
        protocol = (ingress["backend-protocol"].lower() if location.backend else "") or "http"
        module = "grpc" if protocol.startswith("grpc") else "proxy"
        yield f"{module}_set_header Host {quote(ingress['upstream-vhost'] or '$asked_host')};"
        yield f"{module}_set_header X-Forwarded-Proto $scheme;"
        if location.rewrites:
            yield f"rewrite {quote('(?i)' + location.path)} {quote(ingress['rewrite-target'])} break;"
            if prefix := ingress["x-forwarded-prefix"]:
                yield f"{module}_set_header X-Forwarded-Prefix {quote(prefix)};"
        if location.backend not in self.choices:
            canary = self.model.canaries.get(location.backend) if location.backend else None
            primary = self.address(location.backend)
            self.choices[location.backend] = self.choose(primary, canary) if canary else primary
        yield f"{module}_pass {protocol}://{self.choices[location.backend]};"

    def address(self, backend: Backend | None) -> str:
        if not backend:
            return NOT_FOUND
        service = self.objects.get(f"Service {backend.namespace}/{backend.service}")
        for port in service["spec"]["ports"] if service else []:
            if backend.port in (port["port"], port.get("name"), port.get("targetPort")):
                name = f"{backend.namespace}/{backend.service}:{port['port']}"
                return f"{POD_ADDRESS}:{self.rig.backends.port(name)}"
        return UNAVAILABLE

    def choose(self, primary: str, canary: Canary) -> str:
        """The header decides, else the cookie, else the weight. X-Draw, from 0 to 99, stands in for chance."""
        settings = canary.ingress
        other = self.address(canary.backend)
        always_or_never = {"~^always$": other, "~^never$": primary}
        percent = 100 * int(settings["canary-weight"] or 0) // max(100, int(settings["canary-weight-total"] or 0))
        choice = self.map("$http_x_draw", dict.fromkeys(map(str, range(percent)), other), primary)
        if percent >= 100:
            choice = other
        if cookie := settings["canary-by-cookie"]:
            choice = self.map(f"$cookie_{cookie}", always_or_never, choice)
        if header := settings["canary-by-header"]:
            value = settings["canary-by-header-value"]
            pattern = f"^{re.escape(value)}$" if value else settings["canary-by-header-pattern"]
            choice = self.map(
                f"$http_{variable(header)}", {f"~{pattern}": other} if pattern else always_or_never, choice
            )
        return choice

    def map(self, source: str, cases: dict[str, str], default: str) -> str:
        name = f"$choice{len(self.declarations)}"
        table = " ".join(f"{quote(case)} {result};" for case, result in cases.items())
        self.declarations.append(f"map {source} {name} {{ {table} default {default}; }}")
        return name


def real_address(settings: dict[str, str]) -> Iterator[str]:
    if settings.get("use-forwarded-headers") == "true":
        yield "real_ip_header X-Forwarded-For; real_ip_recursive on;"
        yield from (f"set_real_ip_from {each};" for each in settings.get("proxy-real-ip-cidr", "0.0.0.0/0").split(","))


def variable(header: str) -> str:
    return header.lower().replace("-", "_")


def redirects(location: Location) -> Iterator[str]:
    """An annotation's redirect is a `return`, which comes before the Lua that redirects to HTTPS."""
    ingress = location.ingress
    if url := ingress["temporal-redirect"]:
        yield f"return {ingress['temporal-redirect-code'] or 302} {url};"
    if url := ingress["permanent-redirect"]:
        yield f"return {ingress['permanent-redirect-code'] or 301} {url};"
    if location.path.startswith(ACME):
        return
    rest = "$request_uri" if ingress.flag("preserve-trailing-slash") else "$without_closing_slash"
    if ingress.flag("force-ssl-redirect"):
        yield f"if ($scheme = http) {{ return 308 https://$asked_host{rest}; }}"
    elif ingress.flag("ssl-redirect", default=True):
        yield f"if ($could_use_https) {{ return 308 https://$asked_host{rest}; }}"


def address_lists(ingress: Ingress) -> Iterator[str]:
    for denied in ingress.words("denylist-source-range"):
        yield f"deny {denied};"
    if allowed := ingress.words("allowlist-source-range") or ingress.words("whitelist-source-range"):
        yield " ".join(f"allow {each};" for each in allowed) + " deny all;"
