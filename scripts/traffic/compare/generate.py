"""Seeded sites: Ingresses that share hosts, with the Services and Secrets that they name."""

import base64
import hashlib
from random import Random

from traffic.nginx.ingress import PREFIX
from traffic.nginx.servers import Server, build
from traffic.nginx.syntax import parse
from traffic.objects import Object, make
from traffic.site import Site

NAMESPACES = ["shop", "team", "ops"]
SERVICES = ["web", "api", "media"]
PORTS = {"http": 80, "admin": 9000, "alt": 8080, "debug": 6060}
HOSTS = ["shop.example.com", "api.example.com", "www.example.com", "example.org", "docs.example.org", "b.example.net"]
HOSTS += ["www.example.net", "status.internal.example.com", "x.apps.example.com", "dashboard.apps.example.com"]
WILDCARDS = ["*.apps.example.com", "*.apps.example.com", "*.example.org", "*.example.com"]
STEMS = ["/api", "/api/v1", "/api/v2", "/app", "/apps", "/admin", "/a", "/Docs", "/static/img", "/my-app", "/feed.xml"]
ACME = "/.well-known/acme-challenge"
# A path, where @ is its stem, and the target that goes with it.
IDIOMS = [("@(/|$)(.*)", "/$2")] * 4 + [("@(/|$)(.*)", "/inner/$2"), ("@/(.*)", "/$1"), ("@/(.*)", "/inner/$1")]
CAPTURES = [("@/?(.*)", "/$1"), ("@(.*)", "$1"), ("@(/|$)(.*)", "/inner$1$2"), ("@/([0-9]+)", "/item/$1/view")]
CAPTURES += [("@/(en|de)/(.*)", "/$2/$1"), ("@/(.+)", "/$1"), ("/(.*)", "/$1"), ("/(.*)", "/inner/$1")]
REGEXES = ["@", "@/.*", "@/[0-9]+", "@/[0-9]+$", "@/(en|de)", "@$", "@(/|$)(.*)", r"/.*\.png$", "@/?$", "/.*"]
USER, PASSWORD = "alice", "sesame"
LOGIN_SERVER = "http://login.auth.svc.cluster.local:4180"
HEADER_LINES = [
    'more_set_headers "X-Frame-Options: DENY";',
    "more_set_headers 'Cache-Control: no-store, max-age=0';",
    "more_clear_headers X-Powered-By;",
    "proxy_hide_header X-Powered-By;",
    "add_header X-Frame-Options SAMEORIGIN always;",
    'add_header Cache-Control "public";',
    "proxy_set_header X-Team shop;",
    'proxy_set_header X-Team "";',
    'more_set_input_headers "X-Team: 100% ours";',
]
# Here too @ is a stem.
LOCATIONS = ["@", "@", "@/private", "@/private/", "= @", "= @/metrics", "^~ @", "^~ @/private", "~* ^@", "~* ^@/(en|de)"]
LOCATIONS += ["~ ^@/[0-9]+$", "~* @/private", r"~ /\.git", r"~* \.(env|bak)$"]
REFUSALS = ["deny all;", "deny all;", "return 403;", "return 404;", "deny all;\n  return 403;"]
ANSWERS = ['return 200 "ok";', "return 301 https://new.example.io/landing;", "return 302 /start/here;"]
PATH_REDIRECTS = ["rewrite ^@$ /start/here permanent;", "rewrite ^@/old$ https://new.example.io/landing redirect;"]
PATH_REDIRECTS += ["rewrite ^@/old/(.*)$ https://new.example.io/$1 permanent;", "rewrite ^/$ @ redirect;"]
HOST_REDIRECTS = ["return 301 https://new.example.io$request_uri;", "return 302 $scheme://new.example.io$request_uri;"]
HOST_REDIRECTS += ["rewrite ^ https://new.example.io$request_uri? permanent;"]
HOST_REDIRECTS += ["rewrite ^/(.*)$ https://new.example.io/$1 permanent;"]
METHOD_TESTS = ["= DELETE", "= POST", "!= GET", "!~ ^(GET|HEAD|POST)$", '~* "^(put|delete)$"']
BLOCK_SETTINGS = [
    {"block-cidrs": "10.1.0.0/16, 172.16.0.9"},
    {"block-user-agents": "BadBot,~*crawler"},
    {"block-user-agents": '~^curl/7, "Old Browser"', "block-cidrs": "10.1.2.0/24"},
    {"block-referers": r"https://spam.example.io/,~*\.casino\.example"},
]


def block_settings(random: Random) -> dict[str, str]:
    """For the controller's ConfigMap. Mostly none, since they touch every host."""
    return random.choice(BLOCK_SETTINGS) if random.random() < 0.1 else {}


class Generator:
    def __init__(self, seed: int, guard_share: float) -> None:
        self.random = Random(seed)
        self.guard_share = guard_share
        self.count = 0

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def site(self) -> list[Object]:
        hosts = self.random.sample(HOSTS, self.random.randint(4, 7))
        hosts += [self.random.choice(WILDCARDS)] * self.chance(0.35) + [""] * self.chance(0.15)
        ingresses: list[Object] = []
        for host in hosts:
            for _ in range(self.random.choice([1, 1, 2, 2, 3])):
                also = [self.random.choice(hosts)] * self.chance(0.12)
                ingresses += self.first_that_nginx_accepts(ingresses, list(dict.fromkeys([host, *also])))
        # Real sites have more ordinary hosts than these draws give, and a neighbour's guard must not reach them.
        for host in self.random.sample([host for host in HOSTS if host not in hosts], 3):
            ingresses.append(self.ordinary(host))
        ingresses += [self.canary(primary) for primary in ingresses if self.chance(0.12)]
        if self.chance(0.15):
            namespace = self.random.choice(NAMESPACES)
            ingresses.append(self.ingress(namespace, {}, {"defaultBackend": self.backend()}))
        self.random.shuffle(ingresses)
        return ingresses + neighbours(ingresses)

    def first_that_nginx_accepts(self, others: list[Object], hosts: list[str]) -> list[Object]:
        """/a beside /a/, for one, gives the same location twice."""
        while True:
            candidate = self.primary(hosts)
            servers = build(Site([*others, candidate])).servers.values()
            if not any(map(has_a_location_twice, servers)):
                return [candidate]

    def ingress(self, namespace: str, annotations: dict[str, str], spec: Object) -> Object:
        self.count += 1
        name = f"{self.random.choice(['front', 'back', 'site', 'zone'])}-{self.count}"
        ingress = make("networking.k8s.io/v1", "Ingress", name, namespace, spec={"ingressClassName": "nginx"} | spec)
        # Few years, so that there are ties.
        ingress["metadata"]["creationTimestamp"] = f"{self.random.randint(2020, 2024)}-03-01T09:00:00Z"
        if annotations:
            ingress["metadata"]["annotations"] = {PREFIX + key: value for key, value in annotations.items()}
        return ingress

    def primary(self, hosts: list[str]) -> Object:
        annotations, paths = self.routing()
        annotations |= self.extras(hosts[0])
        if self.chance(self.guard_share):
            annotations |= self.guard()
        # Most snippets, like guards, move only with an implementation.
        if self.chance(0.02 + self.guard_share / 3):
            for _ in range(self.random.choice([1, 1, 2])):
                name, text = self.snippet(hosts, annotations, paths)
                annotations.setdefault(name, text + "\n")
        rules = [({"host": host} if host else {}) | {"http": {"paths": paths}} for host in hosts]
        spec: Object = {"rules": rules}
        if (named := [host for host in hosts if host]) and self.chance(0.4):
            spec["tls"] = self.tls(named, annotations)
        if self.chance(0.1):
            spec["defaultBackend"] = self.backend()
        return self.ingress(self.random.choice(NAMESPACES), annotations, spec)

    def ordinary(self, host: str) -> Object:
        spec: Object = {"rules": [{"host": host, "http": {"paths": self.plain_paths([self.random.choice(STEMS)])}}]}
        if self.chance(0.4):
            spec["tls"] = self.tls([host], {})
        return self.ingress(self.random.choice(NAMESPACES), {}, spec)

    def routing(self) -> tuple[dict[str, str], list[Object]]:
        stems = self.random.sample(STEMS, self.random.randint(1, 3))
        kinds = {"plain": 58, "many": 4, "idiom": 11, "captures": 4, "regex": 7, "fixed": 6, "redirect": 8, "url": 2}
        match self.random.choices(list(kinds), list(kinds.values()))[0]:
            case "many":
                return {}, self.plain_paths([f"/v1/item{number}" for number in range(self.random.randint(15, 36))])
            case "idiom" | "captures" as kind:
                shape, target = self.random.choice(IDIOMS if kind == "idiom" else CAPTURES)
                annotations = {"rewrite-target": target} | ({"use-regex": "true"} if self.chance(0.6) else {})
                if self.chance(0.3):
                    annotations["x-forwarded-prefix"] = stems[0]
                return annotations, self.regex_paths([shape.replace("@", stem) for stem in stems])
            case "regex":
                texts = [self.random.choice(REGEXES).replace("@", stem) for stem in stems]
                return {"use-regex": "true"}, self.regex_paths(texts)
            case "fixed":
                return {"rewrite-target": self.random.choice(["/", "/", "/inner", stems[0]])}, self.plain_paths(stems)
            case "url" if self.chance(0.5):
                target = self.random.choice(["https://new.example.io", "https://new.example.io/landing"])
                return {"rewrite-target": target}, self.plain_paths(stems[:1])
            case "url":
                shape, target = self.random.choice([*IDIOMS, ("/(.*)", "/$1")])
                annotations = {"rewrite-target": f"https://new.example.io{target}"}
                return annotations, self.regex_paths([shape.replace("@", stems[0])])
            case "redirect":
                name = self.random.choice(["permanent-redirect", "temporal-redirect"])
                urls = ["https://new.example.io", "https://new.example.io/landing", "http://new.example.io:8080/to/"]
                annotations = {name: self.random.choice(urls * 3 + ["https://new.example.io/find?from=old"])}
                if self.chance(0.25):
                    annotations[f"{name}-code"] = self.random.choice(["301", "302"])
                return annotations, self.plain_paths(stems[:1])
            case _:
                return {}, self.plain_paths(stems + [ACME] * self.chance(0.05))

    def plain_paths(self, stems: list[str]) -> list[Object]:
        texts = [stem + "/" * self.chance(0.12) for stem in stems]
        if self.chance(0.45):
            texts = ["/"] + texts * self.chance(0.6)
        types = ["Prefix"] * 6 + ["Exact"] * 2 + ["ImplementationSpecific"] * 2
        return [{"path": text, "pathType": self.random.choice(types), "backend": self.backend()} for text in texts]

    def regex_paths(self, texts: list[str]) -> list[Object]:
        kind = "ImplementationSpecific"
        return [{"path": text, "pathType": kind, "backend": self.backend()} for text in dict.fromkeys(texts)]

    def backend(self, services: list[str] = SERVICES) -> Object:
        name, number = self.random.choice(list(PORTS.items()))
        port = {"name": name} if self.chance(0.3) else {"number": number}
        return {"service": {"name": self.random.choice(services), "port": port}}

    def extras(self, host: str) -> dict[str, str]:
        choices = [
            (0.12, "ssl-redirect", "false"),
            (0.03, "force-ssl-redirect", "true"),
            (0.03, "preserve-trailing-slash", "true"),
            (0.06, "app-root", self.random.choice(["/app", "/start/here"])),
            (0.06, "upstream-vhost", self.random.choice(["inner.example.io"] * 4 + ["inner.example.io:8080"])),
            (0.02, "x-forwarded-prefix", "/outer"),
            (0.08, "proxy-read-timeout", "120"),
            (self.guard_share / 12, "affinity", "cookie"),
            (self.guard_share / 20, "backend-protocol", "HTTPS"),
        ]
        if host and not host.startswith("*"):
            aliases = [f"old.{host}", f"old.{host}, older.{host}", self.random.choice(HOSTS)]
            choices += [(0.07, "from-to-www-redirect", "true"), (0.07, "server-alias", self.random.choice(aliases))]
        return {name: value for share, name, value in choices if self.chance(share)}

    def snippet(self, hosts: list[str], annotations: dict[str, str], paths: list[Object]) -> tuple[str, str]:
        """An annotation's name and value. It is mostly about a path of its own Ingress."""
        choose = self.random.choice
        stem = choose([stem for stem in STEMS if any(path["path"].startswith(stem) for path in paths)] * 20 + STEMS)
        either = choose(["configuration-snippet", "configuration-snippet", "server-snippet"])
        kinds = {"headers": 30, "refusals": 30, "answer": 8, "host": 12, "path": 8, "method": 10, "unknown": 2}
        match self.random.choices(list(kinds), list(kinds.values()))[0]:
            case "headers":
                return either, "\n".join(self.random.sample(HEADER_LINES, self.random.randint(1, 3)))
            case "refusals":
                matches = [each.replace("@", stem) for each in self.random.sample(LOCATIONS, choose([1, 1, 2]))]
                return "server-snippet", "\n".join(f"location {each} {{\n  {choose(REFUSALS)}\n}}" for each in matches)
            case "answer":
                where = choose(["= /robots.txt", "/healthz", f"= {stem}/old", f"^~ {stem}/old"])
                return "server-snippet", f"location {where} {{\n  {choose(ANSWERS)}\n}}"
            case "host":
                aliases = annotations.get("server-alias", "").replace(",", " ").split()
                name = choose([host.replace("*", "one") for host in hosts if host] + aliases or HOSTS)
                test, redirect = choose([f"= {name}", f"= '{name}'", f'!= "{name}"', None]), choose(HOST_REDIRECTS)
                return either, f"if ($host {test}) {{\n  {redirect}\n}}" if test else redirect
            case "path":
                return either, choose(PATH_REDIRECTS).replace("@", stem)
            case "method" if self.chance(0.3):
                return "configuration-snippet", f"limit_except {choose(['GET', 'GET POST'])} {{\n  deny all;\n}}"
            case "method":
                return either, f"if ($request_method {choose(METHOD_TESTS)}) {{\n  return {choose([403, 405])};\n}}"
            case _:  # Half of it could move, and the half that guards could not.
                return either, f"{HEADER_LINES[0]}\nif ($arg_q) {{\n  return 403;\n}}"

    def guard(self) -> dict[str, str]:
        login = {"auth-url": f"{LOGIN_SERVER}/verify"}
        password = {"auth-type": "basic", "auth-secret": "users", "auth-realm": "Staff only"}
        guards = [
            {"whitelist-source-range": "10.0.0.0/8"},
            {"allowlist-source-range": "10.1.0.0/16, 172.16.0.9"},
            {"denylist-source-range": "10.1.0.0/16,172.16.0.9"},
            {"allowlist-source-range": "10.0.0.0/8", "denylist-source-range": "10.1.2.0/24"},
            password,
            password | {"whitelist-source-range": "10.0.0.0/8"},
            password | {"auth-secret": "missing"},
            password | {"auth-secret": "nginx-users"},
            login,
            login | {"auth-snippet": "proxy_set_header X-Forwarded-Host $http_host;", "auth-response-headers": "X-User"},
            {"auth-url": f"{LOGIN_SERVER}{self.random.choice(['/oauth2/auth', '/api/authz/auth-request'])}"},
            login | {"auth-response-headers": "X-User"},
            login | {"auth-signin": "https://login.example.io/start"},
            {"proxy-body-size": "1k"},
            {"limit-rps": "5000", "limit-connections": "50"},
        ]
        return self.random.choice(guards)

    def tls(self, hosts: list[str], annotations: dict[str, str]) -> list[Object]:
        def entry(names: list[str]) -> Object:
            return {"hosts": names, "secretName": f"{names[0].replace('*', 'any').replace('.', '-')}-tls"}

        match self.random.choices(["each", "one", "wildcard", "nameless", "first"], [55, 25, 10, 4, 6])[0]:
            case "each":
                return [entry([host]) for host in hosts]
            case "one":
                others = [name.strip() for name in annotations.get("server-alias", "").split(",") if name]
                if "from-to-www-redirect" in annotations:
                    others.append(hosts[0][4:] if hosts[0].startswith("www.") else f"www.{hosts[0]}")
                return [entry(list(dict.fromkeys(hosts + others)))]
            case "wildcard" if hosts[0].count(".") > 1:
                return [entry([f"*.{hosts[0].partition('.')[2]}"])]
            case "nameless":
                return [{"hosts": hosts}]
            case _:
                return [entry(hosts[:1])]

    def canary(self, primary: Object) -> Object:
        header = {"canary-by-header": "X-Canary"}
        settings = [
            header,
            header | {"canary-by-header-value": "staff"},
            header | {"canary-by-header-pattern": "^sta"},
            header | {"canary-weight": "30"},
            header | {"canary-by-cookie": "next"},
            {"canary-weight": self.random.choice(["0", "20", "100"])},
            {"canary-weight": "500", "canary-weight-total": "1000"},
        ]
        rule = self.random.choice(primary["spec"]["rules"])
        path = self.random.choice(rule["http"]["paths"]) | {"backend": self.backend([f"next-{self.count}"])}
        annotations = {"canary": "true"} | self.random.choice(settings)
        return self.ingress(
            primary["metadata"]["namespace"], annotations, {"rules": [rule | {"http": {"paths": [path]}}]}
        )


def has_a_location_twice(server: Server) -> bool:
    own = [(each.path, each.is_exact) for each in server.locations]
    added = [each.words for each in parse(server.snippet) if each.name == "location"]
    locations = own + [(words[-1], words[0] == "=") for words in added if words[0][0] != "~"]
    return len(set(locations)) < len(locations)


def neighbours(ingresses: list[Object]) -> list[Object]:
    services = set()
    with_users = set()
    has_login = False
    for ingress in ingresses:
        namespace, spec = ingress["metadata"]["namespace"], ingress["spec"]
        backends = [path["backend"] for rule in spec.get("rules", []) for path in rule["http"]["paths"]]
        backends += [spec["defaultBackend"]] if "defaultBackend" in spec else []
        services |= {(backend["service"]["name"], namespace) for backend in backends}
        annotations = ingress["metadata"].get("annotations", {})
        if PREFIX + "auth-secret" in annotations:
            with_users.add(namespace)
        has_login |= PREFIX + "auth-url" in annotations
    ports = [{"name": name, "port": number} for name, number in PORTS.items()]
    objects = [make("v1", "Service", name, namespace, spec={"ports": ports}) for name, namespace in sorted(services)]
    objects += [make("v1", "Service", "login", "auth", spec={"ports": [{"port": 4180}]})] * has_login
    users = f"{USER}:{{SHA}}{base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()}\n"
    for namespace in sorted(with_users):
        # Envoy Gateway reads only .htpasswd.
        objects.append(make("v1", "Secret", "users", namespace, stringData={"auth": users, ".htpasswd": users}))
        objects.append(make("v1", "Secret", "nginx-users", namespace, stringData={"auth": users}))
    return objects
