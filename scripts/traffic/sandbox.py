"""Sends real requests through real Traefik, which reads its routes from a real API server.

    scripts/traffic-sandbox [OPTION]... MANIFESTS REQUESTS [MANIFESTS REQUESTS]...

The pairs share one API server, and each gets a fresh Traefik. The sandbox adds what a cluster would have: Namespaces,
classes, and an echo server behind every Service port. testdata/traffic/README.md describes a REQUESTS file.
The exit code is 1 if an answer differs or an object is refused.
"""

import argparse
import os
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from traffic import traefik
from traffic.client import Client, Request, describe
from traffic.cluster import Cluster, open_cluster
from traffic.deploy import conditions
from traffic.nginx import run as nginx
from traffic.objects import GATEWAY_GROUP, group_of, parse, title
from traffic.rig import Rig, open_rig
from traffic.site import Site, read_site


@dataclass
class Tally:
    asked: int = 0
    passed: int = 0
    faults: int = 0


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("traffic-sandbox", usage=__doc__)
    add = parser.add_argument
    add("--provider", action="append", choices=traefik.PROVIDERS, help="repeatable; the default is gateway")
    real_crds = os.environ.get("LBFIX_GATEWAY_CRDS") or None
    add("--crds", type=Path, default=real_crds, help="Gateway API's CRDs; else $LBFIX_GATEWAY_CRDS, else stand-ins")
    add("--as", dest="account", metavar="NAMESPACE/ACCOUNT", help="run Traefik with this ServiceAccount's token")
    add("--accept-301", action="store_true", help="let 301 count for 308, which Traefik before 3.7.6 cannot answer")
    add("--oracle", action="store_true", help="ask nginx, set up from the Ingresses as ingress-nginx would set it up")
    add("files", nargs="+", type=Path)
    options = parser.parse_args()
    options.provider = options.provider or ["gateway"]
    if len(options.files) % 2 or not all(path.is_file() for path in options.files):
        parser.error("give existing files, in pairs")
    return options


def check(client: Client, request: Request, accept_301: bool) -> bool:
    answer = client.ask(request)
    statuses = request.wanted.get("status", answer["status"]).split("|")
    if accept_301 and "308" in statuses:
        statuses.append("301")
    wrong = [key for key, value in request.wanted.items() if key != "status" and answer.get(key, "") != value]
    if answer["status"] not in statuses:
        wrong.insert(0, "status")
    print("FAIL" if wrong else "ok  ", request, "->", describe(answer, tuple(request.wanted or answer)))
    if wrong:
        print("     wanted", *(f"{key}={request.wanted[key]}" for key in wrong))
    return not wrong


def count_passes(site: Site, accept_301: bool) -> int:
    client = Client(site.certificates)
    return sum(check(client, request, accept_301) for request in site.requests)


def run_on_traefik(rig: Rig, cluster: Cluster, site: Site, options: argparse.Namespace, tally: Tally) -> None:
    with traefik.serve(rig, cluster, site, options.provider, options.account) as proxy:
        for name in proxy.deployment.skipped:
            print(f"     {name}: skipped, an unknown kind")
        faults = proxy.deployment.refusals + ([] if proxy.is_ready else ["Traefik did not become ready"])
        for fault in faults:
            print("FAIL", fault)
        tally.faults += len(faults)
        if proxy.is_ready:
            for obj in site.objects:
                has_status = group_of(obj) == GATEWAY_GROUP and obj["kind"] != "ReferenceGrant"
                if has_status and title(obj) in proxy.deployment.applied:
                    status = cluster.call("GET", cluster.path(obj)).get("status")
                    print(f"     {title(obj)}:", *sorted(set(conditions(status))) or ["no conditions"])
            tally.passed += count_passes(site, options.accept_301)
        for line in proxy.errors()[:8]:
            print("     traefik:", line[:300])


def main() -> int:
    options = arguments()
    pairs = zip(options.files[::2], options.files[1::2], strict=True)
    sites = [(manifests, read_site(parse(manifests.read_text()), asked.read_text())) for manifests, asked in pairs]
    tally = Tally(asked=sum(len(site.requests) for _, site in sites))
    with open_rig() as rig, nullcontext() if options.oracle else open_cluster(rig.folder, options.crds) as cluster:
        for manifests, site in sites:
            print(f"== {manifests}")
            if cluster:
                run_on_traefik(rig, cluster, site, options, tally)
                continue
            with nginx.serve(rig, site):
                tally.passed += count_passes(site, options.accept_301)
    print(f"{tally.passed} of {tally.asked} requests")
    return int(tally.faults > 0 or tally.passed < tally.asked)


if __name__ == "__main__":
    sys.exit(main())
