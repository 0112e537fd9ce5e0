"""Sends real requests through real Traefik or real Envoy.

    scripts/traffic-sandbox [OPTION]... MANIFESTS REQUESTS [MANIFESTS REQUESTS]...

Each pair gets a fresh proxy. Traefik reads its routes from a real API server, which the pairs share. Envoy gets them
from scripts/traffic/envoy, and an API server only checks them against real CRDs. The sandbox adds what a cluster would
have: Namespaces, classes, and an echo server behind every Service port. testdata/traffic/README.md describes a
REQUESTS file, and scripts/traffic/amendments.py the file of --amend.
The exit code is 1 if an answer differs or an object is refused.
"""

import argparse
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from traffic import amendments, crds, traefik
from traffic.client import Client, Request, describe
from traffic.cluster import Cluster, cluster_for
from traffic.deploy import conditions
from traffic.envoy import run as envoy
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
    add("--proxy", choices=["traefik", "envoy"], default="traefik")
    add("--amend", type=Path, metavar="FILE", help="the hosts that stay on their Ingresses, and answers that differ")
    add("--provider", action="append", choices=traefik.PROVIDERS, help="repeatable; the default is gateway")
    crds.add_options(parser)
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


def run_on_envoy(rig: Rig, cluster: Cluster | None, site: Site, tally: Tally) -> None:
    faults = list(envoy.refusals(cluster, site.objects))
    try:
        with envoy.serve(rig, site) as notes:
            for note in notes:
                print("    ", note)
            tally.passed += count_passes(site, accept_301=False)
    except envoy.Unserved as error:
        faults.append(str(error))
    for fault in faults:
        print("FAIL", fault)
    tally.faults += len(faults)


def main() -> int:
    options = arguments()
    pairs = zip(options.files[::2], options.files[1::2], strict=True)
    amended = amendments.read(options.amend.read_text() if options.amend else "")
    tally = Tally()
    with open_rig() as rig, nullcontext() if options.oracle else cluster_for(rig.folder, options) as cluster:
        for manifests, asked in pairs:
            print(f"== {manifests}")
            site = read_site(parse(manifests.read_text()), asked.read_text())
            for fault in amendments.amend(site, amended.get(asked.resolve().parent.name, [])):
                print("FAIL", fault)
                tally.faults += 1
            tally.asked += len(site.requests)
            if options.oracle:
                with nginx.serve(rig, site):
                    tally.passed += count_passes(site, options.accept_301)
            elif cluster and options.proxy == "traefik":
                run_on_traefik(rig, cluster, site, options, tally)
            else:
                run_on_envoy(rig, cluster, site, tally)
    print(f"{tally.passed} of {tally.asked} requests")
    return int(tally.faults > 0 or tally.passed < tally.asked)


if __name__ == "__main__":
    sys.exit(main())
