"""Writes nginx.conf for a model.

Two additions serve the tests. Each answer says in X-Server and X-Location which blocks gave it. And a request for
`Host: lN.forced` is handled by location N, as if it had matched there and had asked for the host in X-Asked-Host.
"""

import base64
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from traffic.certificates import Certificate, fallback
from traffic.network import AUTH_ADDRESS, POD_ADDRESS, PORTS, PROXY_ADDRESS
from traffic.nginx.controller import is_on
from traffic.nginx.headers import OF_REQUESTS, named, stand_in
from traffic.nginx.ingress import HOSTLESS, Backend, Ingress
from traffic.nginx.servers import Canary, ClientCheck, Location, Model, Server
from traffic.nginx.syntax import parse, quote, render, unquote, variable
from traffic.objects import key_of, title
from traffic.rig import Rig
from traffic.site import Site

ACME = "/.well-known/acme-challenge"
NOT_FOUND = f"{PROXY_ADDRESS}:8181"
UNAVAILABLE = f"{PROXY_ADDRESS}:8182"
TIMEOUTS = {"connect": "5", "send": "60", "read": "60"}
BLOCKED_HEADERS = {"block-user-agents": "user_agent", "block-referers": "referer"}
# What the template sends to every backend, besides Host. A snippet that sets one of them sends a second line.
FORWARDED = {
    "Upgrade": "$http_upgrade",
    "Connection": "$connection_upgrade",
    "X-Request-ID": "$req_id",
    "X-Real-IP": "$remote_addr",
    "X-Forwarded-For": "$remote_addr",
    "X-Forwarded-Host": "$asked_host",
    "X-Forwarded-Port": "$server_port",
    "X-Forwarded-Proto": "$scheme",
    "X-Forwarded-Scheme": "$scheme",
    "X-Scheme": "$scheme",
    "X-Original-Forwarded-For": "$http_x_forwarded_for",
    "X-Original-Forwarded-Host": "$http_x_forwarded_host",
    "Proxy": "",
}
TO_AUTH_SERVER = {
    "Content-Length": "",
    "X-Forwarded-Proto": "",
    "X-Request-ID": "$req_id",
    "X-Original-URL": "$scheme://$asked_host$request_uri",
    "X-Original-Method": "$request_method",
    "X-Sent-From": "nginx-ingress-controller",
    "X-Real-IP": "$remote_addr",
    "X-Forwarded-For": "$remote_addr",
    "X-Auth-Request-Redirect": "$request_uri",
}

PREAMBLE = f"""
daemon off; master_process off; user root; pid nginx.pid;
events {{ worker_connections 1024; }}
http {{
access_log off;
client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; scgi_temp_path scgi; uwsgi_temp_path uwsgi;
map_hash_bucket_size 256; server_names_hash_bucket_size 256; server_names_hash_max_size 8192;
variables_hash_max_size 8192;
ssl_certificate $certificate; ssl_certificate_key $certificate;
http2 on; proxy_http_version 1.1; port_in_redirect off; default_type text/html;
map $http_x_asked_host $asked_host {{ "" $http_host; default $http_x_asked_host; }}
map $request_uri $without_closing_slash {{ "~^(?<kept>.*)/$" $kept; default $request_uri; }}
map $scheme:$asked_certificate $could_use_https {{ "~^http:." 1; default 0; }}
map $scheme $is_plain_http {{ http 1; default 0; }}
map $http_upgrade $connection_upgrade {{ "" ""; default upgrade; }}
map $http_x_request_id $req_id {{ "" $request_id; default $http_x_request_id; }}
server {{ listen {NOT_FOUND}; client_max_body_size 0; return 404; }}
server {{ listen {UNAVAILABLE}; client_max_body_size 0; return 503; }}
"""


def name_pattern(host: str) -> str:
    """A wildcard stands for one label."""
    return quote(rf"~^[\w-]+{re.escape(host[1:])}$") if host.startswith("*.") else host


def listen(address: str, flags: str = "") -> str:
    return f"listen {address}:80 {flags}; listen {address}:443 ssl {flags};"


def numbered(model: Model) -> list[Location]:
    return [location for server in model.servers.values() for location in server.locations]


class Writer:
    def __init__(self, rig: Rig, folder: Path, site: Site, model: Model, address: str) -> None:
        self.rig = rig
        self.own_address = address
        self.folder = folder
        self.model = model
        self.objects = {title(obj): obj for obj in site.objects}
        self.auth_servers = {host for host, _ in site.auth_servers}
        self.numbers = {id(location): number for number, location in enumerate(numbered(model))}
        self.declarations: list[str] = []  # Maps and zones, which stand outside the servers.
        self.zones: dict[tuple[Ingress, str], str] = {}
        self.maps: dict[tuple[str, str, str], str] = {}
        self.choices: dict[Backend | None, str] = {}

    def config(self) -> str:
        servers = [line for server in self.model.servers.values() for line in self.server(server)]
        settings = self.model.settings
        general = [*real_address(settings), *block_lists(settings), *self.certificate_maps(), *self.declarations]
        config = parse("\n".join([PREAMBLE, *general, *servers, "}"]))
        stand_in(config)
        return render(config)

    def file(self, name: str, text: str) -> Path:
        path = self.folder / name.replace("/", "_")
        path.write_text(text)
        return path

    def certificate_maps(self) -> Iterator[str]:
        """A certificate is looked up by the name and then by its wildcard, whichever server answers."""

        def pem(certificate: Certificate) -> Path:
            return self.file(f"{certificate.secret}.pem", certificate.key + certificate.pem)

        paths: dict[str, Path] = {}
        for server in self.model.servers.values():
            if server.certificate and server.host != HOSTLESS:
                others = [name for name in [*server.aliases, server.www] if name and server.certificate.covers(name)]
                paths |= {name_pattern(name): pem(server.certificate) for name in [server.host, *others]}
        table = " ".join(f"{name} {path};" for name, path in paths.items())
        yield f"map $ssl_server_name $certificate {{ {table} default {pem(fallback())}; }}"
        yield f'map $asked_host $asked_certificate {{ {table} default ""; }}'

    def server(self, server: Server) -> Iterator[str]:
        opening = f'more_set_headers "X-Server: {server.host}"; {" ".join(refuse_blocked(self.model.settings))}'
        if server.www:
            redirect = f"return 308 $scheme://{server.host}$without_closing_slash;"
            yield f"server {{ {listen(self.own_address)} server_name {server.www}; {opening} {redirect} }}"
        names = " ".join(["_" if server.host == HOSTLESS else name_pattern(server.host), *server.aliases])
        opening += " return 403;" * server.is_shut
        yield f"server {{ {listen(self.own_address, 'default_server' if server.host == HOSTLESS else '')} server_name {names}; {opening}"
        if server.client_check:
            yield from self.check_clients(server.client_check)
        yield server.snippet
        for location in server.locations:
            if root := location.ingress["app-root"]:
                yield f"if ($uri = /) {{ return 302 $scheme://$asked_host{root}; }}"
        is_regex = server.is_regex
        for location in server.locations:
            plain = f"{'=' if location.is_exact else ''} {quote(location.path)}"
            yield from self.location(f"~* {quote('^' + location.path)}" if is_regex else plain, server, location)
        yield "}"
        for location in server.locations:
            yield from self.forced(server, location, opening)

    def forced(self, server: Server, location: Location, opening: str) -> Iterator[str]:
        yield f"server {{ {listen(self.own_address)} server_name l{self.numbers[id(location)]}.forced; {opening}"
        if server.client_check and verification(server.client_check) == "on":
            yield "if ($ssl_client_verify ~ ^(NONE|FAILED)) { return 400; }"
        outside_locations = render([each for each in parse(server.snippet) if each.name != "location"])
        text = "\n".join([outside_locations, *self.location("/", server, location)])
        yield re.sub(r"\$(http_)?host\b", "$asked_host", text)
        yield "}"

    def check_clients(self, check: ClientCheck) -> Iterator[str]:
        if pattern := check.ingress["auth-tls-match-cn"]:
            yield f"if ($ssl_client_s_dn !~ {quote(pattern)}) {{ return 403; }}"
        yield f"ssl_client_certificate {self.file(f'{check.authority.secret}.ca', check.authority.pem)};"
        yield f"ssl_verify_client {verification(check)};"
        if page := check.ingress["auth-tls-error-page"]:
            yield f"error_page 495 496 = {page};"

    def location(self, match: str, server: Server, location: Location) -> Iterator[str]:
        number = self.numbers[id(location)]
        ingress = location.ingress
        label = f'more_set_headers "X-Location: {number}";'
        if ingress["auth-url"]:
            yield f"location = /_auth{number} {{"
            yield from self.ask_auth_server(server, ingress)
            yield "}"
        if ingress["auth-signin"]:
            # The controller appends the asked address as `rd`, escaped by a module that this nginx lacks.
            signin = ingress["auth-signin"].replace("$escaped_request_uri", "$request_uri")
            back = "" if "rd=" in signin else f"{'&' if '?' in signin else '?'}rd=$scheme://$asked_host$request_uri"
            yield f"location @signin{number} {{ {label} add_header Set-Cookie $auth_cookie; return 302 {signin}{back}; }}"
        yield f"location {match} {{ {label}"
        yield from variables(location)
        yield from self.headers_of_lua(ingress)
        if ingress["auth-type"] and not self.password_file(ingress):
            yield "return 503; }"
            return
        yield from address_lists(ingress)
        yield from self.cors(ingress)
        if not location.path.startswith(ACME):
            yield from self.logins(ingress, number)
        yield from self.limits(ingress)
        yield from self.forward(server, location)
        yield from rewrites(location)
        yield "}"

    def ask_auth_server(self, server: Server, ingress: Ingress) -> Iterator[str]:
        """No name is resolved. One that is a variable, or a host of the site, leads back to nginx."""
        url = urlsplit(ingress["auth-url"])
        host = url.hostname or ""
        is_own = "$" in host or (host in self.model.servers and host not in self.auth_servers)
        address = f"{self.own_address if is_own else AUTH_ADDRESS}:{url.port or PORTS[url.scheme]}"
        yield "internal; client_max_body_size 0; proxy_pass_request_body off;"
        yield f"proxy_ssl_server_name on; proxy_ssl_name {host};"
        if method := ingress["auth-method"]:
            yield f"proxy_method {method};"
            yield from set_headers("proxy", {"X-Original-URI": "$request_uri", "X-Scheme": "$scheme"})
        yield from set_headers("proxy", {"Host": host} | TO_AUTH_SERVER | about_client(server))
        # They have changed the request by now.
        yield render(named(parse(ingress["configuration-snippet"]), *OF_REQUESTS))
        yield ingress["auth-snippet"]
        yield f"set $target {quote(url._replace(netloc=address).geturl())}; proxy_pass $target;"

    def headers_of_lua(self, ingress: Ingress) -> Iterator[str]:
        settings = self.model.settings
        if is_on(settings.get("hsts"), default=True):
            value = f"max-age={settings.get('hsts-max-age', '31536000')}"
            value += "; includeSubDomains" * is_on(settings.get("hsts-include-subdomains"), default=True)
            value += "; preload" * is_on(settings.get("hsts-preload"))
            chosen = self.map("$scheme", {"https": quote(value)}, "$upstream_http_strict_transport_security")
            yield f"lua_set_header Strict-Transport-Security {chosen};"
        if ingress["affinity"] == "cookie":
            name = ingress["session-cookie-name"] or "INGRESSCOOKIE"
            unless = {r"~^\|": '""', rf"~[| ]{re.escape(name)}=": '""'}
            yield f"lua_add_header Set-Cookie {self.map('$upstream_addr|$http_cookie', unless, f'{name}=pod')};"

    def cors(self, ingress: Ingress) -> Iterator[str]:
        if ingress.flag("enable-cors"):
            origins = ingress.words("cors-allow-origin")
            allowed = self.map("$http_origin", dict.fromkeys(origins, "$http_origin"), '""' if origins else "*")
            is_preflight = self.map(f"$request_method:{allowed}", {"~^OPTIONS:.": "1"}, "0")
            yield f'more_set_headers "Access-Control-Allow-Origin: {allowed}"; if ({is_preflight}) {{ return 204; }}'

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
            yield "auth_request_set $auth_cookie $upstream_http_set_cookie; add_header Set-Cookie $auth_cookie;"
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

    def forward(self, server: Server, location: Location) -> Iterator[str]:
        ingress = location.ingress
        protocol = (ingress["backend-protocol"].lower() if location.backend else "") or "http"
        module = "grpc" if protocol.startswith("grpc") else "proxy"
        host = {"Host": ingress["upstream-vhost"] or "$asked_host"}
        yield from set_headers(module, host | about_client(server) | FORWARDED)
        if location.rewrites and (prefix := ingress["x-forwarded-prefix"]):
            yield from set_headers(module, {"X-Forwarded-Prefix": prefix})
        for stage, default in TIMEOUTS.items():
            name = f"proxy-{stage}-timeout"
            seconds = next(each for each in (ingress[name], self.model.settings.get(name, ""), default) if each.isdigit())
            yield from (f"{each}_{stage}_timeout {seconds}s;" for each in dict.fromkeys(["proxy", module]))
        if location.backend not in self.choices:
            canary = self.model.canaries.get(location.backend) if location.backend else None
            primary = self.address(location.backend)
            self.choices[location.backend] = self.choose(primary, canary) if canary else primary
        yield f"{module}_pass {protocol}://{self.choices[location.backend]};"

    def address(self, backend: Backend | None) -> str:
        if not backend:
            return NOT_FOUND
        service = self.objects.get(f"Service {backend.namespace}/{backend.service}")
        ports = service["spec"].get("ports", []) if service else []
        if service and service["spec"].get("type") == "ExternalName" and isinstance(backend.port, int):
            ports = [*ports, {"port": backend.port}]  # It need not list the port.
        for port in ports:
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
        table = " ".join(f"{quote(case)} {result};" for case, result in cases.items())
        if (source, table, default) not in self.maps:
            name = self.maps[source, table, default] = f"$choice{len(self.maps)}"
            self.declarations.append(f"map {source} {name} {{ {table} default {default}; }}")
        return self.maps[source, table, default]


def real_address(settings: dict[str, str]) -> Iterator[str]:
    if settings.get("use-forwarded-headers") == "true":
        yield "real_ip_header X-Forwarded-For; real_ip_recursive on;"
        yield from (f"set_real_ip_from {each};" for each in settings.get("proxy-real-ip-cidr", "0.0.0.0/0").split(","))


def entries(settings: dict[str, str], name: str) -> list[str]:
    """Split at every comma, and pasted as they are."""
    return [entry.strip() for entry in settings.get(name, "").split(",") if entry]


def block_lists(settings: dict[str, str]) -> Iterator[str]:
    yield from (f"deny {entry};" for entry in entries(settings, "block-cidrs"))
    for name, header in BLOCKED_HEADERS.items():
        if listed := entries(settings, name):
            yield f"map $http_{header} $blocked_{header} {{ default 0; {' '.join(f'{each} 1;' for each in listed)} }}"


def refuse_blocked(settings: dict[str, str]) -> Iterator[str]:
    for name, header in BLOCKED_HEADERS.items():
        if entries(settings, name):
            yield f"if ($blocked_{header}) {{ return 403; }}"


def set_headers(module: str, headers: dict[str, str]) -> Iterator[str]:
    return (f"{module}_set_header {name} {quote(value)};" for name, value in headers.items())


def verification(check: ClientCheck) -> str:
    mode = check.ingress["auth-tls-verify-client"]
    return mode if mode in ("off", "optional", "optional_no_ca") else "on"


def about_client(server: Server) -> dict[str, str]:
    if not server.client_check:
        return {}
    facts = {"verify": "verify", "subject-dn": "s_dn", "issuer-dn": "i_dn"}
    if server.client_check.ingress.flag("auth-tls-pass-certificate-to-upstream"):
        facts["cert"] = "escaped_cert"
    return {f"ssl-client-{header}": f"$ssl_client_{name}" for header, name in facts.items()}


def variables(location: Location) -> Iterator[str]:
    """Those of the template that snippets use."""
    backend = location.backend
    values = {
        "namespace": location.ingress.namespace,
        "ingress_name": location.ingress.name,
        "service_name": backend.service if backend else "",
        "service_port": str(backend.port) if backend else "",
        "best_http_host": "$asked_host",
        "pass_access_scheme": "$scheme",
        "pass_port": "$server_port",
        "auth_cookie": "",
    }
    return (f"set ${name} {quote(value)};" for name, value in values.items())


def is_url(target: str) -> bool:
    """A rewrite to one is a redirect, whatever its flag."""
    return target.startswith(("http://", "https://", "$scheme"))


def rewrites(location: Location) -> Iterator[str]:
    """The Lua that redirects to HTTPS runs after every `return` and `rewrite`, unless one of them has answered.

    Here it is a directive, which `break` would skip, so it also stands before each rewrite that only breaks.
    """
    ingress = location.ingress
    rest = "$request_uri" if ingress.flag("preserve-trailing-slash") else "$without_closing_slash"
    to_https = f"return 308 https://$asked_host{rest};"
    condition = https_condition(location)
    for directive in parse(ingress["configuration-snippet"]):
        match directive.name, directive.words:
            case "rewrite", [pattern, target, "break"] if condition and not is_url(unquote(target)):
                yield f"set $leaves 0; if ($uri ~ {pattern}) {{ set $leaves {condition}; }} if ($leaves) {{ {to_https} }}"
        yield str(directive)
    if url := ingress["temporal-redirect"]:
        yield f"return {ingress['temporal-redirect-code'] or 302} {url};"
    if url := ingress["permanent-redirect"]:
        yield f"return {ingress['permanent-redirect-code'] or 301} {url};"
    target = ingress["rewrite-target"]
    steps = [f"if ({condition}) {{ {to_https} }}"] if condition else []
    if location.rewrites:
        steps.append(f"rewrite {quote('(?i)' + location.path)} {quote(target)} break;")
    yield from reversed(steps) if is_url(target) else steps


def https_condition(location: Location) -> str | None:
    if location.path.startswith(ACME):
        return None
    if location.ingress.flag("force-ssl-redirect"):
        return "$is_plain_http"
    return "$could_use_https" if location.ingress.flag("ssl-redirect", default=True) else None


def address_lists(ingress: Ingress) -> Iterator[str]:
    for denied in ingress.words("denylist-source-range"):
        yield f"deny {denied};"
    if allowed := ingress.words("allowlist-source-range") or ingress.words("whitelist-source-range"):
        yield " ".join(f"allow {each};" for each in allowed) + " deny all;"
