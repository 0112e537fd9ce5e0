"""Decides whether a finding explains the difference between two answers.

A finding never excuses a host. Each kind of difference says which other answer it would lead to, nginx is asked for
that answer, and Traefik must have given exactly it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import unquote, urlsplit

from traffic.client import Answer, Client, Request
from traffic.compare.convert import Conversion
from traffic.compare.excuses import Excuse
from traffic.nginx.config import numbered
from traffic.nginx.ingress import HOSTLESS
from traffic.nginx.servers import Location, Model, Server
from traffic.site import Site

COMPARED = ("status", "backend", "path", "body", "via", "location", "split")
COMPARED_HEADERS = ("sent.host", "sent.x-forwarded-prefix", "sent.x-user", "sent.authorization")
REFUSALS = ("401", "403", "413", "429", "500", "503")
# What may follow a stem in a path that a prefix can stand for.
ENDINGS = ["(/|$)(.*)", "/(.*)", "/.*", "/?(.*)", "(.*)", "/(.+)", "$", "/?$"]
IDIOM = re.compile(rf"(?P<stem>[-\w/.]*?)({'|'.join(map(re.escape, ENDINGS))})?")

Excuses = tuple[Excuse, ...]


@dataclass
class Verdict:
    excuses: Excuses = ()
    fault: str | None = None


def essence(answer: Answer) -> Answer:
    facts = {key: value for key, value in answer.items() if key in COMPARED + COMPARED_HEADERS}
    if "split" in facts:  # One request of many may go to either side.
        facts.pop("backend", None)
    return facts


def is_refusal(answer: Answer) -> bool:
    return answer["status"] in REFUSALS or "rd=" in answer.get("location", "")


def is_unserved(answer: Answer) -> bool:
    return answer["status"] in ("404", "ConnectionRefusedError") and "backend" not in answer


def matches(location: Location, path: str) -> bool:
    """As nginx matches on a regex host."""
    return bool(re.match(location.path, path, re.IGNORECASE))


def is_rewritten_to_nothing(location: Location, path: str) -> bool:
    match = re.match(location.path, path, re.IGNORECASE)
    if not match or not location.rewrites:
        return False
    captures = dict(enumerate(match.groups(default=""), start=1))
    return not re.sub(r"\$(\d)", lambda use: captures.get(int(use[1]), ""), location.ingress["rewrite-target"])


def has_idle_rewrite(location: Location) -> bool:
    """The target is the Ingress's path, to which the controller has added a slash."""
    return location.rewrites and location.path == location.ingress["rewrite-target"] + "/"


def looseness(location: Location, path: str) -> str | None:
    """Why a match on a regex host would be none for an Exact or PathPrefix rule."""
    parts = IDIOM.fullmatch(location.path)
    if not parts:
        return None
    stem = parts["stem"]
    if not path.startswith(stem):
        return "case" if path.lower().startswith(stem.lower()) else "dot"
    if path == stem or location.path.endswith("$") or (not location.is_exact and (stem.endswith("/") or path[len(stem)] == "/")):
        return None
    return "open end"


def is_plain(location: Location) -> bool:
    return bool(re.fullmatch(r"[-\w/.]*", location.path))


class Judge:
    """Needs nginx to be running on the site."""

    def __init__(self, site: Site, model: Model, conversion: Conversion) -> None:
        self.site = site
        self.model = model
        self.conversion = conversion
        self.locations = numbered(model)
        self.client = Client(site.certificates)

    def server_of(self, answer: Answer) -> Server:
        return self.model.servers[answer["got.x-server"]]

    def location_of(self, answer: Answer) -> Location | None:
        return self.locations[int(answer["got.x-location"])] if "got.x-location" in answer else None

    def judge(self, request: Request, before: Answer, after: Answer) -> Verdict:
        server = self.server_of(before)
        location = self.location_of(before)
        if before["status"] == "500" and location and is_rewritten_to_nothing(location, request.path):
            empty = (Excuse("empty rewrite", (server.host,)),)
            return Verdict(fault="no finding names it: empty rewrite") if self.unreported(empty) else Verdict(empty)
        if is_refusal(before) and "backend" in after:
            return Verdict(fault="served what nginx refused")
        if is_unserved(before) and is_unserved(after) and before.get("cert", "default") == "default":
            return Verdict()
        if self.near(request, before, after) == () and before.get("cert") == after.get("cert"):
            return Verdict()
        explanations = [
            excuses + more
            for answer, excuses in self.alternatives(request, before)
            if (more := self.near(request, answer, after)) is not None
        ]
        if request.scheme == "https" and not self.has_own_certificate(request, server):
            no_certificate = (Excuse("no certificate", (server.host, request.host)),)
            if is_unserved(after):
                explanations.append(no_certificate)
            if before["cert"] != after.get("cert"):
                explanations = [excuses + no_certificate for excuses in explanations]
        elif before.get("cert") != after.get("cert"):
            rivals = [each.secret for each in self.site.certificates if each.covers(request.host)]
            if after.get("cert") not in rivals:
                return Verdict(fault="another certificate")
            explanations = [(*excuses, Excuse("two certificates", (server.host,))) for excuses in explanations]
        if not explanations:
            return Verdict(fault="another answer, of no kind that a finding could name")
        best = min(explanations, key=lambda excuses: (len(self.unreported(excuses)), len(excuses)))
        missing = [excuse.kind for excuse in self.unreported(best)]
        return Verdict(fault=f"no finding names it: {', '.join(dict.fromkeys(missing))}") if missing else Verdict(best)

    def unreported(self, excuses: Excuses) -> list[Excuse]:
        return [excuse for excuse in excuses if not excuse.is_reported(self.conversion)]

    def has_own_certificate(self, request: Request, server: Server) -> bool:
        return bool(server.certificate and server.certificate.covers(request.host))

    def alternatives(self, request: Request, before: Answer) -> Iterator[tuple[Answer, Excuses]]:
        """The answer that nginx gave, and those that each kind of difference would lead to."""
        server = self.server_of(before)
        yield before, ()
        yield from self.on_server(request, server)
        for other in self.model.servers.values():
            if kind := self.shows_through(other, request, before):
                # A name that nginx does give to that server.
                name = "stand-in.invalid" if other.host == HOSTLESS else other.host.replace("*", "stand-in")
                moved = replace(request, url=request.url.replace(request.host, name, 1))
                excuse = Excuse(kind, (server.host, other.host, request.host))
                for answer, excuses in self.on_server(moved, other):
                    if kind == "outranked" and not self.is_as_specific(answer, before):
                        continue
                    yield {key: value.replace(name, request.host) for key, value in answer.items()}, (excuse, *excuses)

    def shows_through(self, other: Server, request: Request, before: Answer) -> str | None:
        server = self.server_of(before)
        if other is server or other.host[0] != "*" or not request.host.endswith(other.host[1:]):
            return None
        if self.conversion.is_blocked(other.host):
            return None
        if server.host[0] == "*" and len(server.host) < len(other.host):
            return "wildcard depth"
        location = self.location_of(before)
        has_no_listener = request.scheme == "https" and not self.has_own_certificate(request, server)
        is_miss = location and (is_unserved(before) or not location.backend or looseness(location, request.path))
        return "falls through" if is_miss or has_no_listener else "outranked"

    def is_as_specific(self, theirs: Answer, ours: Answer) -> bool:
        """Traefik ranks by path before host. An answer without a location is a redirect of / or of the whole host."""
        their_location, our_location = self.location_of(theirs), self.location_of(ours)
        if ours["status"] == "308":  # One rule for / redirects all paths to HTTPS.
            return True
        if not their_location or not our_location or their_location.is_exact or not is_plain(their_location):
            return True
        our_parts = IDIOM.fullmatch(our_location.path)
        return len(their_location.path) >= len((our_parts["stem"] if our_parts else our_location.path).rstrip("/"))

    def on_server(self, request: Request, server: Server) -> Iterator[tuple[Answer, Excuses]]:
        # Either side of a weighted canary is right for one request.
        draws = [replace(request, headers=request.headers | {"X-Draw": draw}) for draw in ("0", "99")]
        answers = [self.client.ask(each) for each in draws]
        yield from ((answer, ()) for answer in answers)
        chosen = self.location_of(answers[0])
        if not chosen:
            return
        if not chosen.backend:
            excuse = Excuse("bare path served", (server.host,), request.path)
            as_if_served = self.as_if_below if request.path.endswith("/") else self.as_if_with_slash
            for each in draws:
                yield from ((answer, (excuse,)) for answer in as_if_served(each))
        if any(map(has_idle_rewrite, server.locations)):
            excuse = Excuse("idle rewrite", (server.host,))
            yield from ((answer, (excuse,)) for answer in self.as_if_not_rewritten(request, server, answers))
        for location, excuse in self.other_locations(server, chosen, unquote(request.path)):
            for each in draws:
                yield self.force(each, location), (excuse,)

    def as_if_not_rewritten(self, request: Request, server: Server, answers: list[Answer]) -> Iterator[Answer]:
        """Without the rewrite the path stays whole, and the host is no regex host, so /a redirects to /a/."""
        url = urlsplit(request.url)
        for answer in answers:
            if (location := self.location_of(answer)) and has_idle_rewrite(location):
                rest = {key: value for key, value in answer.items() if key != "sent.x-forwarded-prefix"}
                yield rest | {"path": url._replace(scheme="", netloc="").geturl()}
        if any(location.path == url.path + "/" for location in server.locations):
            with_slash = url._replace(path=url.path + "/").geturl()
            yield {"status": "301", "location": with_slash, "got.x-server": server.host}

    def as_if_with_slash(self, request: Request) -> Iterator[Answer]:
        """PathPrefix /a/ takes /a too. The backend gets no slash, unless a rewrite gives it one."""
        url = urlsplit(request.url)
        answer = self.client.ask(replace(request, url=url._replace(path=url.path + "/").geturl()))
        yield answer
        yield from self.as_if_below(request)
        yield answer | {key: re.sub(r"/(?=\?|$)", "", answer[key], count=1) for key in ("path", "location") if key in answer}

    def as_if_below(self, request: Request) -> Iterator[Answer]:
        """The PathPrefix for /a/(.+) takes /a/ too."""
        url = urlsplit(request.url)
        answer = self.client.ask(replace(request, url=url._replace(path=url.path.rstrip("/") + "/~").geturl()))
        yield {key: value.replace("~", "") for key, value in answer.items()}

    def other_locations(self, server: Server, chosen: Location, path: str) -> Iterator[tuple[Location, Excuse]]:
        if not server.is_regex:
            return
        matching = [location for location in server.locations if matches(location, path)]
        if kind := looseness(chosen, path):
            for location in matching[1:]:
                yield location, Excuse(kind, (server.host,))
                if not looseness(location, path):
                    break
        for location in matching[1:]:
            is_catch_all = location.path == "/" and not location.is_exact
            is_exactly_it = location.is_exact and location.path == path
            if not is_catch_all and (is_exactly_it or not is_plain(chosen) or not is_plain(location)):
                yield location, Excuse("rank", (server.host,))

    def force(self, request: Request, location: Location) -> Answer:
        number = next(number for number, each in enumerate(self.locations) if each is location)
        headers = {"Host": f"l{number}.forced", "X-Asked-Host": request.host}
        return self.client.ask(replace(request, headers=request.headers | headers))

    def near(self, request: Request, wanted: Answer, got: Answer) -> Excuses | None:
        """What it takes to call two answers the same, if anything can."""
        hosts = (wanted["got.x-server"], request.host)
        expected, actual = essence(wanted), essence(got)
        if expected == actual or (is_unserved(wanted) and is_unserved(got)):
            return ()
        if kind := self.other_refusal(wanted, got):
            return (Excuse(kind, hosts),)
        if "location" not in expected or "location" not in actual:
            return None
        excuses = []
        statuses = (expected["status"], actual["status"])
        if statuses == ("308", "301"):
            excuses.append(Excuse("301 for 308", hosts))
        elif request.method != "GET" and statuses in [("301", "308"), ("302", "307")]:
            excuses.append(Excuse("status for a POST", hosts))
        elif expected["status"] != actual["status"]:
            return None
        query = urlsplit(request.url).query
        if request.url.endswith("/") and actual["location"] == expected["location"] + "/":
            excuses.append(Excuse("closing slash", hosts))
        elif query and actual["location"] == f"{expected['location']}?{query}":
            excuses.append(Excuse("query", hosts))
        elif actual["location"] != expected["location"]:
            return None
        return tuple(excuses)

    def other_refusal(self, wanted: Answer, got: Answer) -> str | None:
        """Why a request that nginx refused, and that reaches no backend now, may be told something else."""
        location = self.location_of(wanted)
        if not location or not is_refusal(wanted) or "backend" in got:
            return None
        is_redirect = got["status"] in ("301", "302")
        if not location.backend and is_unserved(got):
            return "unlisted path"
        if wanted["status"] == "413" and (is_redirect or is_refusal(got)):
            return "body limit first"
        if wanted["status"] == "503" and location.ingress["auth-type"] and (is_redirect or is_unserved(got)):
            return "no passwords"
        if (wanted["status"], got["status"]) == ("503", "429"):
            return "over a limit"
        page = wanted.get("location", "").partition("?")[0]
        if page and (got["status"], got.get("location", "").partition("?")[0]) == (wanted["status"], page):
            return "sign-in page"
        return None
