"""Where one proxy does not give a case's answers. Nothing is allowed to differ that is not written down.

== 10-guard-password                 the folder of the requests file
stays export.example.com             the host keeps its Ingress and gets no route, so it is not asked
GET http://shop.example.com/ -> 500  takes the place of the requests that are the same up to the arrow
"""

import shlex
from collections.abc import Iterator

from traffic.objects import Object
from traffic.site import Site, read_request

Lines = list[list[str]]


def read(text: str) -> dict[str, Lines]:
    cases: dict[str, Lines] = {}
    lines: Lines = []
    for words in filter(None, (shlex.split(line, comments=True) for line in text.splitlines())):
        if words[0] == "==":
            lines = cases.setdefault(words[1], [])
        else:
            lines.append(words)
    return cases


def amend(site: Site, lines: Lines) -> Iterator[str]:
    """Changes the site's requests, and yields what no longer fits it."""
    for first, second, *rest in lines:
        if first == "stays":
            if not has_only_an_ingress(site.objects, second):
                yield f"{second} was to stay on its Ingress"
            site.requests = [request for request in site.requests if request.host != second]
            continue
        new = read_request(first, second, rest)
        same = [request for request in site.requests if str(request) == str(new) and request.wanted != new.wanted]
        if not same:
            yield f"the case has no other answer for {new}"
        for request in same:
            request.wanted = new.wanted


def has_only_an_ingress(objects: list[Object], host: str) -> bool:
    rules = [rule for obj in objects if obj["kind"] == "Ingress" for rule in obj["spec"].get("rules", [])]
    routed = [name for obj in objects if obj["kind"].endswith("Route") for name in obj["spec"].get("hostnames", [])]
    return any(rule.get("host") == host for rule in rules) and host not in routed
