"""Requests near every boundary of a site, and the certificates and servers that its Ingresses expect."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from random import Random
from urllib.parse import urlsplit

from traffic.certificates import issue
from traffic.client import Request
from traffic.compare.generate import PASSWORD, USER
from traffic.compare.install import ORIGIN
from traffic.network import BALANCER_ADDRESS
from traffic.nginx.ingress import HOSTLESS, oldest_first
from traffic.nginx.servers import Location, Model, Server, build
from traffic.nginx.syntax import Directive, parse, unquote
from traffic.objects import Object
from traffic.site import Site

MOST_PATHS = 90
CLIENTS = ["10.1.2.3", "10.1.3.3", "10.2.0.1", "172.16.0.9", "172.16.0.10"]
METHODS = ["HEAD", "POST", "PUT", "DELETE", "PROPFIND"]
# For each setting, values on both sides of what the generator lists.
BLOCKABLE = {
    "block-user-agents": ("User-Agent", ["badbot", "BadBot/2", "My WebCrawler 1.0", "curl/7.88", "Curl/7", "Old Browser"]),
    "block-referers": ("Referer", ["https://spam.example.io/", "https://spam.example.io/a", "http://a.CASINO.example/"]),
}
LOGIN = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
WRONG_LOGIN = "Basic " + base64.b64encode(f"{USER}:guess".encode()).decode()
# Turns the usual parts of a regex into text that they match.
EXAMPLES = [(r"\(/\|\$\)|/\?", "/"), (r"\.[*+]", "x/y"), (r"\[0-9\]\+|\\d\+", "12"), (r"\|[^)]*|[()$\\]", "")]


def probed(objects: list[Object], seed: int) -> Site:
    site = Site(objects)
    names: defaultdict[str, list[str]] = defaultdict(list)
    for ingress in oldest_first(objects):
        for entry in ingress.spec.get("tls", []):
            if entry.get("secretName") and entry.get("hosts"):
                names[f"{ingress.namespace}/{entry['secretName']}"] += entry["hosts"]
        if (url := urlsplit(ingress["auth-url"])).hostname and "$" not in url.hostname:
            site.auth_servers.append((url.hostname, url.port or 80))
    site.certificates = [issue(secret, *sorted(set(hosts))) for secret, hosts in names.items()]
    model = build(site)
    random = Random(seed)
    requests = (request for server in model.servers.values() for request in for_server(model, server, random))
    site.requests = list({str(request): request for request in requests}.values())
    return site


def example(location: Location) -> str:
    return matching(location.path)


def matching(text: str) -> str:
    for part, replacement in EXAMPLES:
        text = re.sub(part, replacement, text)
    return text


def near(location: Location) -> Iterator[str]:
    stem = re.split(r"\.[*+]|[(\[$?\\]", location.path)[0].removesuffix("/")
    for text in dict.fromkeys([stem, example(location).removesuffix("/")]):
        if text:
            yield from (text + end for end in ["", "/", "x", "/x", "/x/", "?q=1", "/x%20y?q=a%20b&r=/"])
            yield from [text.swapcase(), text.swapcase() + "/x", text[:-1], "/x" + text, text.replace(".", "_")]


def oddly_spelt(server: Server, location: Location) -> Iterator[str]:
    """Each is a path of this location to nginx, and may be another's to a proxy that reads it otherwise."""
    path = example(location)
    if stem := path.removesuffix("/"):
        yield from ["/" + path, "/x/.." + path, stem + "%2Fx", "/x/..%2F" + path[1:]]
        for other in (example(each).removesuffix("/") for each in server.locations[:4]):
            yield f"{other}/x/{'..%2F' * (other.count('/') + 1)}{path[1:]}"


def snippet_paths(directives: list[Directive]) -> Iterator[str]:
    """A path for each `location` and `rewrite`."""
    for directive in directives:
        if directive.name in ("location", "rewrite"):
            text = matching(unquote(directive.words[-1 if directive.name == "location" else 0]).removeprefix("^"))
            yield text if text.startswith("/") else f"/x{text}"
        yield from snippet_paths(directive.block or [])


def around(path: str) -> Iterator[str]:
    stem = path.removesuffix("/")
    yield from (path + end for end in ["", "x", "?q=1"])
    if stem:
        yield from [stem, stem + "/", stem + "/x", stem.swapcase(), stem[:-1], "/x" + path]
        yield from ["/" + path, "/x/.." + path, stem + "%2Fx", "/x/..%2F" + path[1:], f"/%{ord(path[1]):02X}{path[2:]}"]


def past_snippets(request: Request, snippets: str) -> Iterator[Request]:
    if "$request_method" in snippets or "limit_except" in snippets:
        yield from (replace(request, method=method) for method in METHODS)
    if "_header" in snippets:
        for header in ("X-Powered-By=PHP", "X-Frame-Options=ALLOWALL"):
            yield replace(request, headers={"X-Team": "eve", "X-Answer-With": header})


def past_block_lists(request: Request, settings: dict[str, str]) -> Iterator[Request]:
    for setting, (header, values) in BLOCKABLE.items():
        if settings.get(setting):
            yield from (replace(request, headers={header: value}) for value in values)
    if settings.get("block-cidrs"):
        yield from from_elsewhere([request])


def for_server(model: Model, server: Server, random: Random) -> Iterator[Request]:
    own = [path for location in server.locations for path in near(location)]
    # The paths of wildcard and hostless rules must not show through.
    others = [each for each in model.servers.values() if each.host[0] == "*" and server.host.endswith(each.host[1:])]
    foreign = [example(location) for other in others for location in other.locations]
    paths = ["/", "/?q=1", "/unlisted", *some(own, MOST_PATHS, random), *some(foreign, 10, random)]

    name = "unknown.example.io" if server.host == HOSTLESS else server.host.replace("*", "one")
    usual, rare = ("https", "http") if server.certificate else ("http", "https")
    for index, path in enumerate(paths):
        yield Request("GET", f"{usual}://{name}{path}")
        if index < 2 or random.random() < (0.5 if server.certificate else 0.05):
            yield Request("GET", f"{rare}://{name}{path}")
    yield Request("POST", f"{usual}://{name}{random.choice(paths)}", body=100)
    yield Request(random.choice(METHODS), f"{usual}://{name}{random.choice(paths)}")
    yield from past_block_lists(Request("GET", f"{rare}://{name}/"), model.settings)
    snippets = [server.snippet, *(location.ingress["configuration-snippet"] for location in server.locations)]
    for path in dict.fromkeys(snippet_paths(parse("\n".join(snippets)))):
        yield from (Request("GET", f"{usual}://{name}{each}") for each in around(path))
        yield from [Request("GET", f"{rare}://{name}{path}"), Request("POST", f"{usual}://{name}{path}")]

    more_names = [*server.aliases, *([server.www] if server.www else [])]
    if server.host != HOSTLESS:
        more_names.append(f"deeper.{name}")
    for other in more_names:
        for path in ["/", *some(paths, 6, random)]:
            yield from (Request("GET", f"{scheme}://{other.replace('*', 'one')}{path}") for scheme in (usual, rare))

    for location in server.locations:
        request = Request("GET", f"{usual}://{name}{example(location)}")
        yield from past_guards(request, location)
        yield from across_origins(request, location)
        yield from past_snippets(request, server.snippet + location.ingress["configuration-snippet"])
    for path in some([example(location) for location in server.locations], 4, random):
        yield from past_block_lists(Request("GET", f"{usual}://{name}{path}"), model.settings)
    for path in some([path for location in server.locations for path in oddly_spelt(server, location)], 12, random):
        yield Request("GET", f"{usual}://{name}{path}")
    with_canary = [example(location) for location in server.locations if location.backend in model.canaries]
    for path in some(with_canary, 3, random):
        yield from to_canary(Request("GET", f"{usual}://{name}{path}"))


def some(paths: list[str], most: int, random: Random) -> list[str]:
    distinct = list(dict.fromkeys(paths))
    return random.sample(distinct, min(most, len(distinct)))


def past_guards(request: Request, location: Location) -> Iterator[Request]:
    ingress = location.ingress
    variants = [request]
    if ingress["auth-type"]:
        variants += [replace(request, headers={"Authorization": login}) for login in (LOGIN, WRONG_LOGIN)]
    if ingress["auth-url"]:
        tokens = ("good", "nameless", "forbidden", "broken")
        variants += [replace(request, headers={"Cookie": f"session={token}", "X-User": "eve"}) for token in tokens]
    if ingress["proxy-body-size"]:
        variants += [replace(request, method="POST", body=size) for size in (1024, 1025)]
    if any(name.endswith("-source-range") for name in ingress.annotations):
        variants += list(from_elsewhere(variants))
    return iter(variants)


def from_elsewhere(variants: list[Request]) -> Iterator[Request]:
    """Each from other addresses, and the first also through a balancer."""
    yield from (replace(variant, source=client) for variant in variants for client in CLIENTS)
    for chain in [*CLIENTS, "10.1.2.3, 203.0.113.9"]:
        yield replace(variants[0], source=BALANCER_ADDRESS, headers={"X-Forwarded-For": chain})
    yield replace(variants[0], source="172.16.0.10", headers={"X-Forwarded-For": "10.2.0.1"})


def across_origins(request: Request, location: Location) -> Iterator[Request]:
    if location.backend and location.ingress.flag("enable-cors"):
        yield from (replace(request, headers={"Origin": origin}) for origin in (ORIGIN, "https://stranger.example.io"))
        yield replace(request, method="OPTIONS", headers={"Origin": ORIGIN, "Access-Control-Request-Method": "PUT"})


def to_canary(request: Request) -> Iterator[Request]:
    for value in ("always", "never", "staff", "stage", "Always"):
        yield replace(request, headers={"X-Canary": value})
    for cookie in ("next=always", "a=1; next=never", "mynext=always"):
        yield replace(request, headers={"Cookie": cookie})
    yield replace(request, headers={"X-Canary": "never", "Cookie": "next=always"})
    yield replace(request, headers={"X-Canary": "other"}, wanted={"split": ""})
