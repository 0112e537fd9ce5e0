"""Decides whether a finding explains the difference between two answers.

A finding never excuses a host. Each kind of difference says which other answer it would lead to, nginx is asked for
that answer, and the gateway must have given exactly it.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from urllib.parse import unquote, urlsplit

from traffic.client import Answer, Client, Request
from traffic.compare.convert import Conversion
from traffic.compare.excuses import Excuse
from traffic.compare.refusals import FAILED_HANDSHAKES, Place, is_unserved, other_refusal
from traffic.nginx.config import numbered
from traffic.nginx.ingress import HOSTLESS
from traffic.nginx.servers import Location, Model, Server
from traffic.site import Site

COMPARED = ("status", "backend", "path", "body", "via", "location", "split", "text", "cookie")
HSTS = "got.strict-transport-security"
SNIPPET_HEADERS = ("got.x-frame-options", "got.x-powered-by", "got.cache-control")
COMPARED_HEADERS = ("sent.host", "sent.x-forwarded-prefix", "sent.x-user", "sent.authorization", "sent.x-team")
COMPARED_HEADERS_BACK = (HSTS, *SNIPPET_HEADERS)
ALLOWED_ORIGIN = "got.access-control-allow-origin"
# The statuses for which add_header works without `always`.
ADDED_FOR = ("200", "201", "204", "206", "301", "302", "303", "304", "307", "308")
# What may follow a stem in a path that a prefix can stand for.
ENDINGS = ["(/|$)(.*)", "/(.*)", "/.*", "/?(.*)", "(.*)", "/(.+)", "$", "/?$"]
IDIOM = re.compile(rf"(?P<stem>[-\w/.]*?)({'|'.join(map(re.escape, ENDINGS))})?")

Excuses = tuple[Excuse, ...]
View = Callable[[Answer], Answer]  # The part of an answer that is compared.


@dataclass
class Verdict:
    excuses: Excuses = ()
    fault: str | None = None


def essence(request: Request, answer: Answer) -> Answer:
    keys = COMPARED + COMPARED_HEADERS + COMPARED_HEADERS_BACK + (ALLOWED_ORIGIN,) * ("Origin" in request.headers)
    facts = {key: value for key, value in answer.items() if key in keys}
    if "split" in facts:  # One request of many may go to either side.
        facts.pop("backend", None)
    return facts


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
        return "letter-case" if path.lower().startswith(stem.lower()) else "regex-dot"
    if path == stem or location.path.endswith("$") or (not location.is_exact and (stem.endswith("/") or path[len(stem)] == "/")):
        return None
    return "open-end"


def is_plain(location: Location) -> bool:
    return bool(re.fullmatch(r"[-\w/.]*", location.path))


def with_path(request: Request, path: str) -> Request:
    return replace(request, url=urlsplit(request.url)._replace(path=path).geturl())


def resolved(path: str) -> str:
    """Without `//` and `..`, and with no letter or dot encoded."""
    path = re.sub(r"%\w\w", lambda code: plain if re.fullmatch(r"[-\w.~]", plain := unquote(code[0])) else code[0], path)
    return posixpath.normpath("/" + path.lstrip("/")).rstrip("/") + "/" * path.endswith("/") or "/"


def without_paths(answer: Answer) -> Answer:
    hosts = {"location": urlsplit(answer["location"])._replace(path="").geturl()} if "location" in answer else {}
    return {key: value for key, value in answer.items() if key != "path"} | hosts


class Judge:
    """Needs nginx to be running on the site."""

    def __init__(self, site: Site, model: Model, conversion: Conversion, proxy: str, has_implementation: bool) -> None:
        self.is_envoy = proxy == "envoy"
        self.has_implementation = has_implementation
        self.site = site
        self.model = model
        self.conversion = conversion
        self.locations = numbered(model)
        self.client = Client(site.certificates)

    def server_of(self, answer: Answer) -> Server:
        return self.model.servers[answer["got.x-server"]]

    def location_of(self, answer: Answer) -> Location | None:
        return self.locations[int(answer["got.x-location"])] if "got.x-location" in answer else None

    def place_of(self, answer: Answer) -> Place:
        return Place(self.server_of(answer), self.location_of(answer), self.model.settings)

    def excuse(self, kind: str, request: Request, answer: Answer) -> Excuse:
        """For the host and the path that gave this answer in nginx."""
        location = self.location_of(answer)
        names = [name for name in self.server_of(answer).aliases if name.startswith("*")]
        return Excuse(kind, (answer["got.x-server"], request.host, *names), location.listed if location else "")

    def judge(self, request: Request, before: Answer, after: Answer) -> Verdict:
        location = self.location_of(before)
        is_refused = self.place_of(before).refused(before)
        read = resolved(unquote(request.path))
        if before["status"] == "500" and location and is_rewritten_to_nothing(location, read):
            # nginx failed before it came to any guard. The path with a slash is rewritten to /, and does come to them.
            as_root = with_path(request, read + "/")
            rooted = self.force(as_root, location)
            # Envoy leaves a path as it is if nothing would be left of it.
            is_kept = self.is_envoy and after.get("path") == with_path(request, read).target
            verdict = self.compare(as_root, rooted, after | {"path": rooted.get("path", "")} if is_kept else after)
            if not verdict.fault:
                return self.with_excuse(verdict, self.excuse("empty-rewrite", request, before))
            is_refused = "backend" not in rooted
        if is_refused and "backend" in after:
            return Verdict(fault="served what nginx refused")
        if after["status"] in FAILED_HANDSHAKES and self.lacks_certificate(request, before):
            return self.with_excuse(Verdict(), Excuse("client-certificate", (before["got.x-server"], request.host)))
        if after["status"] in FAILED_HANDSHAKES and self.is_envoy and request.scheme == "https":
            after = {"status": "ConnectionRefusedError"}  # So Envoy treats a name that no listener has.
        verdict = self.compare(request, before, after)
        if verdict.fault and "%2F" in request.path and self.is_envoy and "location" in after:
            unescaped = with_path(request, resolved(request.path.replace("%2F", "/")))
            if (after["status"], after["location"]) == ("307", unescaped.url):
                return self.with_excuse(Verdict(), self.excuse("encoded-slash", request, before))
        if verdict.fault and "%2F" in request.path and not self.is_envoy:
            verdict = self.as_one_segment(request, after)
            # What another host answers is named once, however the path is spelt.
            is_named = any(excuse.kind == "other-host" for excuse in verdict.excuses)
            return verdict if is_named else self.with_excuse(verdict, self.excuse("encoded-slash", request, before))
        if verdict.fault and resolved(request.path) != request.path:
            plain = with_path(request, resolved(request.path))
            verdict = self.judge(plain, self.client.ask(plain), after)
            return self.with_excuse(verdict, self.excuse("path-spelling", request, before))
        return (self.as_deeper_name(request, before, after) if verdict.fault else None) or verdict

    def as_deeper_name(self, request: Request, before: Answer, after: Answer) -> Verdict | None:
        """A wildcard that now takes the name may rewrite the path to nothing, which no answer of nginx shows."""
        for other in self.model.servers.values():
            if self.shows_through(other, request, before) == "wildcard-depth":
                moved = replace(request, url=request.url.replace(request.host, other.host.replace("*", "stand-in"), 1))
                theirs = self.client.ask(moved)
                if theirs["status"] == "500":
                    same_name = {key: value.replace(request.host, moved.host) for key, value in after.items()}
                    verdict = self.judge(moved, theirs, same_name | {key: theirs[key] for key in ["cert"] if key in theirs})
                    return self.with_excuse(verdict, Excuse("wildcard-depth", (other.host,)))
        return None

    def lacks_certificate(self, request: Request, before: Answer) -> bool:
        """nginx may come to another refusal, or to a redirect, before it says so."""
        check = self.server_of(before).client_check
        return bool(check and request.scheme == "https" and request.client != check.authority.secret and "backend" not in before)

    def with_excuse(self, verdict: Verdict, excuse: Excuse) -> Verdict:
        if not verdict.fault and self.unreported((excuse,)):
            return Verdict(fault=f"no finding names it: {excuse.kind}")
        return verdict if verdict.fault else Verdict((*verdict.excuses, excuse))

    def as_one_segment(self, request: Request, after: Answer) -> Verdict:
        """Traefik refuses `%2F`, or matches it as it would any letter."""
        if after["status"] in ("400", "503") and "backend" not in after:
            return Verdict()
        plain = with_path(request, request.path.replace("%2F", "~"))
        before = self.client.ask(plain)
        if self.place_of(before).refused(before) and "backend" in after:
            return Verdict(fault="served what nginx refused")
        return self.compare(plain, before, after, view=without_paths)

    def compare(self, request: Request, before: Answer, after: Answer, view: View = dict) -> Verdict:
        server, after = self.server_of(before), view(after)
        if is_unserved(before) and is_unserved(after) and before.get("cert", "default") == "default":
            return Verdict()
        if is_unserved(after) and server.host == HOSTLESS and not any(each.backend for each in server.locations):
            return Verdict()  # No Ingress has the name, though a block list may have refused it.
        if self.near(request, view(before), after) == () and before.get("cert") == after.get("cert"):
            return Verdict()
        explanations = [
            excuses + more
            for answer, excuses in self.alternatives(request, before)
            if (more := self.near(request, view(answer), after)) is not None
        ]
        if request.scheme == "https" and not self.has_own_certificate(request, server):
            no_certificate = (Excuse("no-https", (server.host, request.host)),)
            if is_unserved(after):
                explanations.append(no_certificate)
            if before["cert"] != after.get("cert"):
                # Envoy picks a wildcard's certificate, like its routes, at any depth.
                explanations = [
                    excuses if self.is_envoy and "wildcard-depth" in (each.kind for each in excuses) else excuses + no_certificate
                    for excuses in explanations
                ]
        elif before.get("cert") != after.get("cert"):
            rivals = [each.secret for each in self.site.certificates if each.covers(request.host)]
            if after.get("cert") not in rivals:
                return Verdict(fault="another certificate")
            explanations = [(*excuses, Excuse("certificate", (server.host, request.host))) for excuses in explanations]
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
        if server.host == HOSTLESS and request.scheme == "http" and is_unserved(before):
            # The redirect that hosts share has no hostname.
            to_https = {"status": "308" if self.is_envoy else "301", "location": request.url.replace("http", "https", 1)}
            yield {"got.x-server": HOSTLESS} | to_https, (Excuse("other-host", (HOSTLESS,)),)
        for other in self.model.servers.values():
            if kind := self.shows_through(other, request, before):
                # A name that nginx does give to that server.
                name = "stand-in.invalid" if other.host == HOSTLESS else other.host.replace("*", "stand-in")
                moved = replace(request, url=request.url.replace(request.host, name, 1))
                is_deeper = kind == "wildcard-depth"
                excuse = Excuse(kind, (other.host,)) if is_deeper else self.excuse("other-host", request, before)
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
            return "wildcard-depth"
        location = self.location_of(before)
        has_no_listener = request.scheme == "https" and not self.has_own_certificate(request, server)
        if self.is_envoy:  # It never leaves the virtual host that it has chosen.
            return "falls through" if has_no_listener else None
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
            excuse = self.excuse("now-served", request, answers[0])
            as_if_served = self.as_if_below if request.path.endswith("/") else self.as_if_with_slash
            for each in draws:
                yield from ((answer, (excuse,)) for answer in as_if_served(each))
        if any(map(has_idle_rewrite, server.locations)):
            excuse = Excuse("idle-rewrite", (server.host,))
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
                yield location, Excuse(kind, (server.host, *server.aliases), chosen.listed)
                if not looseness(location, path):
                    break
        for location in matching[1:]:
            is_catch_all = location.path == "/" and not location.is_exact
            is_exactly_it = location.is_exact and location.path == path
            if not is_catch_all and (is_exactly_it or not is_plain(chosen) or not is_plain(location)):
                yield location, Excuse("rank", (server.host,), chosen.listed)

    def force(self, request: Request, location: Location) -> Answer:
        number = next(number for number, each in enumerate(self.locations) if each is location)
        headers = {"Host": f"l{number}.forced", "X-Asked-Host": request.host}
        return self.client.ask(replace(request, headers=request.headers | headers))

    def near(self, request: Request, wanted: Answer, got: Answer) -> Excuses | None:
        """What it takes to call two answers the same, if anything can."""
        expected, actual = essence(request, wanted), essence(request, got)
        if not self.promises_hsts(request, wanted):
            expected.pop(HSTS, None)
            actual.pop(HSTS, None)
        if "text" not in expected:  # A proxy words its own refusals.
            actual.pop("text", None)
        if expected == actual or (is_unserved(wanted) and is_unserved(got)):
            return ()
        place = self.place_of(wanted)
        kinds = list(other_refusal(request, place, wanted, got, self.is_envoy))
        kinds += ["timeout"] * is_about_patience(request, wanted, got)
        if place.refused(wanted) and not place.location and "location" in got:
            # The redirect that a client gets whom no block list names.
            kinds += ["refusal-status"] * (self.client.ask(Request("GET", request.url)).get("location") == got["location"])
        if wanted["status"] == "204" and is_unserved(got) and not place.lists(request.path):
            kinds += ["cors", "unlisted-path"]
        if kinds:
            excuses = [self.excuse(kind, request, wanted) for kind in kinds]
            return (next((each for each in excuses if each.is_reported(self.conversion)), excuses[0]),)
        if expected["status"] == "204" and "location" in actual:
            return (self.excuse("redirect-headers", request, wanted),)
        if (expected["status"], actual["status"]) == ("204", "200") and "backend" not in actual:
            is_allowed = self.allows_alike(request, expected.get(ALLOWED_ORIGIN), actual.get(ALLOWED_ORIGIN))
            return (self.excuse("cors", request, wanted),) if is_allowed else None
        found = [
            self.kind_of(request, place, key, expected, actual)
            for key in expected | actual
            if expected.get(key) != actual.get(key)
        ]
        return None if None in found else tuple(self.excuse(kind, request, wanted) for kind in filter(None, found))

    def promises_hsts(self, request: Request, wanted: Answer) -> bool:
        is_secure = request.scheme == "https" and self.has_own_certificate(request, self.server_of(wanted))
        return self.has_implementation and is_secure and "backend" in wanted

    def allows_alike(self, request: Request, old: str | None, new: str | None) -> bool:
        """Envoy answers `*` with the origin that asked."""
        return old == new or (self.is_envoy and (old, new) == ("*", request.headers.get("Origin")))

    def kind_of(self, request: Request, place: Place, key: str, expected: Answer, actual: Answer) -> str | None:
        """The kind that predicts the new value of one fact."""
        old, new = expected.get(key), actual.get(key)
        is_redirect = "location" in expected and "location" in actual
        if key == "status":
            return "redirect-status" if (old, new) == ("308", "301") and not self.is_envoy else None
        if key == "location":
            query = urlsplit(request.url).query
            if request.url.endswith("/") and new == f"{old}/":
                return "closing-slash"
            return "query" if query and new == f"{old}?{query}" else None
        if key == "cookie":
            return "affinity" if old and not new else None
        if key == "sent.x-user":  # On Envoy, only a whole listener can drop what a client claims.
            is_granted = any("X-User" in each.ingress.words("auth-response-headers") for each in self.locations)
            return "login" if self.is_envoy and is_granted and not new and old == request.headers.get("X-User") else None
        if key == ALLOWED_ORIGIN:
            return "redirect-headers" if is_redirect else "cors" if self.allows_alike(request, old, new) else None
        if key not in SNIPPET_HEADERS:
            return None
        if not new:  # Only an answer that the proxy gives itself may lose a header.
            return None if "backend" in actual else "redirect-headers" if is_redirect else "headers"
        snippets = place.server.snippet + (place.location.ingress["configuration-snippet"] if place.location else "")
        added = new.removeprefix(f"{old}, ")
        is_added = re.search(rf"add_header\s+{key.removeprefix('got.')}\s+.?{re.escape(added)}", snippets, re.IGNORECASE)
        keeps_the_rest = not old or added != new
        return "headers" if is_added and keeps_the_rest and expected["status"] not in ADDED_FOR else None


def is_about_patience(request: Request, wanted: Answer, got: Answer) -> bool:
    """A slow backend is given up on by one proxy and not by the other, or with another status."""
    gave_up = [answer["status"] in ("408", "504") for answer in (wanted, got)]
    served = ["backend" in answer for answer in (wanted, got)]
    return "X-Hold" in request.headers and any(gave_up) and sum(gave_up) + sum(served) == 2
