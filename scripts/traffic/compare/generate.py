"""Seeded sites: Ingresses that share hosts, with the Services and Secrets that they name."""

import base64
import hashlib
from random import Random

from traffic.nginx.ingress import PREFIX
from traffic.nginx.servers import build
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
            if all(len({(each.path, each.is_exact) for each in s.locations}) == len(s.locations) for s in servers):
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
        rules = [({"host": host} if host else {}) | {"http": {"paths": paths}} for host in hosts]
        spec: Object = {"rules": rules}
        if (named := [host for host in hosts if host]) and self.chance(0.4):
            spec["tls"] = self.tls(named, annotations)
        if self.chance(0.1):
            spec["defaultBackend"] = self.backend()
        return self.ingress(self.random.choice(NAMESPACES), annotations, spec)

    def routing(self) -> tuple[dict[str, str], list[Object]]:
        stems = self.random.sample(STEMS, self.random.randint(1, 3))
        kinds = {"plain": 58, "many": 4, "idiom": 11, "captures": 4, "regex": 7, "fixed": 6, "redirect": 10}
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
            (0.01, "configuration-snippet", "add_header X-Frame-Options DENY;"),
        ]
        if host and not host.startswith("*"):
            aliases = [f"old.{host}", f"old.{host}, older.{host}", self.random.choice(HOSTS)]
            choices += [(0.07, "from-to-www-redirect", "true"), (0.07, "server-alias", self.random.choice(aliases))]
        return {name: value for share, name, value in choices if self.chance(share)}

    def guard(self) -> dict[str, str]:
        login = {"auth-url": "http://login.auth.svc.cluster.local:4180/verify"}
        password = {"auth-type": "basic", "auth-secret": "users", "auth-realm": "Staff only"}
        guards = [
            {"whitelist-source-range": "10.0.0.0/8"},
            {"allowlist-source-range": "10.1.0.0/16, 172.16.0.9"},
            {"denylist-source-range": "10.1.0.0/16,172.16.0.9"},
            {"allowlist-source-range": "10.0.0.0/8", "denylist-source-range": "10.1.2.0/24"},
            password,
            password | {"whitelist-source-range": "10.0.0.0/8"},
            password | {"auth-secret": "missing"},
            login,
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


def neighbours(ingresses: list[Object]) -> list[Object]:
    services = set()
    with_users = set()
    for ingress in ingresses:
        namespace, spec = ingress["metadata"]["namespace"], ingress["spec"]
        backends = [path["backend"] for rule in spec.get("rules", []) for path in rule["http"]["paths"]]
        backends += [spec["defaultBackend"]] if "defaultBackend" in spec else []
        services |= {(backend["service"]["name"], namespace) for backend in backends}
        if PREFIX + "auth-secret" in ingress["metadata"].get("annotations", {}):
            with_users.add(namespace)
    ports = [{"name": name, "port": number} for name, number in PORTS.items()]
    users = {"auth": f"{USER}:{{SHA}}{base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()}\n"}
    objects = [make("v1", "Service", name, namespace, spec={"ports": ports}) for name, namespace in sorted(services)]
    return objects + [make("v1", "Secret", "users", namespace, stringData=users) for namespace in sorted(with_users)]
