"""Sends the same requests to nginx, set up from Ingresses, and to Traefik or Envoy on what lbfix made of them.

    scripts/traffic-compare --lbfix PROGRAM --seeds 0..20          generated sites
    scripts/traffic-compare --lbfix PROGRAM [--set NAME=VALUE]... FILE...   Ingresses of your own, with their Services

--proxy envoy sends them to Envoy, set up by scripts/traffic/envoy, in place of Traefik.
The exit code is 1 if an answer differs and no finding names that difference.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from traffic import crds, traefik
from traffic.client import Answer, Client, Request, describe
from traffic.cluster import Cluster, cluster_for
from traffic.compare.convert import Conversion, Failed, convert, routes_of_blocked_hosts
from traffic.compare.generate import Generator
from traffic.compare.install import Installer, other_class_hosts
from traffic.compare.judge import COMPARED_HEADERS, COMPARED_HEADERS_BACK, Judge, essence
from traffic.compare.probes import probed
from traffic.compare.trace import disagreements
from traffic.envoy import run as envoy
from traffic.nginx import run as nginx
from traffic.nginx.ingress import HOSTLESS
from traffic.objects import Object, parse
from traffic.rig import Rig, open_rig
from traffic.site import Site

# Traefik 3.7.1 cannot answer 308.
BASE_OPTIONS = {"traefik": {"className": "traefik", "redirectCode": "301"}, "envoy": {"className": "eg"}}
IMPLEMENTATIONS = {"traefik": "traefik", "envoy": "envoy-gateway"}
ASKED_FOR = "redirect-status"
OF_THE_OLD_CONTROLLER = ("Ingress", "IngressClass", "Deployment", "ConfigMap")
# Blocking every host, or excusing every answer, must not pass. Fewer sites than this say too little.
ENOUGH_SITES = 10
FLOORS = [("moved", "hosts", 0.7), ("compared", "requests", 0.7), ("same", "compared", 0.7), ("agreeing", "traced", 1)]


@dataclass
class Trial:
    name: str
    text: str
    proxy: str
    options: dict[str, str]
    seed: int = 0


@dataclass
class Totals:
    counts: Counter[str] = field(default_factory=Counter)
    excuses: Counter[str] = field(default_factory=Counter)


class Plain(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def generated(seed: int, proxy: str) -> Trial:
    options = dict(BASE_OPTIONS[proxy])
    if seed % 2:
        options["implementation"] = IMPLEMENTATIONS[proxy]
    if seed % 3 == 2:
        options["keepIngress"] = "false"
    objects = Generator(seed, guard_share=0.25 if seed % 2 else 0.04).site()
    objects = Installer(seed, may_guard=bool(seed % 2)).install(objects)
    if other_class_hosts(objects):
        options["ingressClass"] = "nginx"
    return Trial(f"seed {seed}", yaml.dump_all(objects, Dumper=Plain, sort_keys=False), proxy, options, seed)


def answers(site: Site) -> list[Answer]:
    client = Client(site.certificates)
    return [client.ask(request) for request in site.requests]


def with_objects(site: Site, objects: list[Object]) -> Site:
    return Site(objects, site.certificates, site.auth_servers, site.requests)


def show(what: str, request: object, before: Answer, after: Answer) -> str:
    keys = (*COMPARED_HEADERS, *COMPARED_HEADERS_BACK, "via", "body", "text", "cookie")
    more = tuple(key for key in keys if before.get(key) != after.get(key) and before["status"] == after["status"])
    return f"{what}\n       {request}\n       before: {describe(before, more)}\n       after:  {describe(after, more)}"


def find_faults(rig: Rig, cluster: Cluster | None, lbfix: Path, trial: Trial, totals: Totals) -> Iterator[str]:
    site = probed(parse(trial.text), trial.seed)
    conversion = convert(lbfix, trial.options, trial.text)
    if convert(lbfix, trial.options, conversion.text).text != conversion.text:
        yield "a second run changes the output"
    yield from routes_of_blocked_hosts(conversion)

    has_implementation = "implementation" in trial.options
    moved = with_objects(site, [obj for obj in conversion.objects if obj["kind"] not in OF_THE_OLD_CONTROLLER])
    if cluster and trial.proxy == "traefik":
        with traefik.serve(rig, cluster, moved, ["gateway", "crd"] if has_implementation else ["gateway"]) as proxy:
            yield from proxy.deployment.refusals
            if not proxy.is_ready:
                raise Failed(f"Traefik did not become ready: {proxy.errors()}")
            after = answers(site)
    else:
        yield from envoy.refusals(cluster, moved.objects)
        with envoy.serve(rig, moved) as notes:
            # A policy that does nothing may be a lost guard that no request comes near.
            yield from (note for note in notes if "has no effect" in note)
            after = answers(site)

    with nginx.serve(rig, site) as model:
        before = answers(site)
        yield from judge_moved_hosts(Judge(site, model, conversion, trial.proxy, has_implementation), before, after, totals)
    yield from judge_traces(rig, lbfix, trial, list(zip(site.requests, before, strict=True)), totals)
    if trial.options.get("keepIngress") == "false":
        yield from judge_blocked_hosts(rig, with_objects(site, conversion.objects), conversion, before)


def judge_moved_hosts(judge: Judge, before: list[Answer], after: list[Answer], totals: Totals) -> Iterator[str]:
    for server in judge.model.servers.values():
        is_moved = not judge.conversion.is_blocked(server.host)
        if server.host != HOSTLESS or any(location.backend for location in server.locations):
            totals.counts.update(hosts=1, moved=is_moved)
    shown = set()
    for request, old, new in zip(judge.site.requests, before, after, strict=True):
        totals.counts["requests"] += 1
        host = judge.server_of(old).host
        if judge.conversion.is_blocked(host):
            continue
        verdict = judge.judge(request, old, new)
        kinds = {excuse.kind for excuse in verdict.excuses}
        is_same = not verdict.fault and kinds <= {ASKED_FOR}
        totals.counts.update(compared=1, same=is_same, unexplained=bool(verdict.fault))
        totals.excuses.update(kinds)
        if verdict.fault and (kind := (host, verdict.fault, old["status"], new["status"])) not in shown:
            shown.add(kind)
            yield show(f"{host}: {verdict.fault}", request, old, new)


def judge_traces(rig: Rig, lbfix: Path, trial: Trial, pairs: list[tuple[Request, Answer]], totals: Totals) -> Iterator[str]:
    manifests = rig.folder / "traced.yaml"
    manifests.write_text(trial.text)
    # The trace shows each class that serves a host, and nginx is only one of them.
    shared = other_class_hosts(parse(trial.text))
    for fault in disagreements(lbfix, manifests, [pair for pair in pairs if pair[0].host not in shared], trial.seed):
        totals.counts.update(traced=1, agreeing=not fault)
        yield from [fault] if fault else []


def judge_blocked_hosts(rig: Rig, left: Site, conversion: Conversion, before: list[Answer]) -> Iterator[str]:
    """The Ingresses that are left must serve the hosts that stay as all of them did."""
    shown = set()
    with nginx.serve(rig, left):
        client = Client(left.certificates)
        for request, old in zip(left.requests, before, strict=True):
            host = old["got.x-server"]
            if conversion.is_blocked(host) and host not in shown:
                new = client.ask(request)
                if (essence(request, old), old.get("cert")) != (essence(request, new), new.get("cert")):
                    shown.add(host)
                    yield show(f"{host} stays with nginx, which now answers otherwise", request, old, new)


def seeds(text: str) -> range:
    first, _, end = text.partition("..")
    return range(int(first), int(end or int(first) + 1))


def add_trial_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--lbfix", type=Path, required=True, metavar="PROGRAM")
    add("--proxy", choices=BASE_OPTIONS, default="traefik")
    add("--seeds", type=seeds, default=range(0), metavar="FIRST[..END]")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("traffic-compare", usage=__doc__)
    add_trial_options(parser)
    add = parser.add_argument
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="an option of gateway-api, for the files")
    add("--keep", type=Path, metavar="FOLDER", help="write the input of each site that has a fault there")
    crds.add_options(parser)
    add("files", nargs="*", type=Path)
    options = parser.parse_args()
    if not options.seeds and not options.files:
        parser.error("give seeds or files")
    return options


def main() -> int:
    options = arguments()
    settings = BASE_OPTIONS[options.proxy] | dict(setting.split("=", 1) for setting in options.set)
    trials = [Trial(str(path), path.read_text(), options.proxy, settings) for path in options.files]
    trials += [generated(seed, options.proxy) for seed in options.seeds]
    totals = Totals()
    failed = False
    with open_rig() as rig, cluster_for(rig.folder, options) as cluster:
        for trial in trials:
            try:
                faults = list(find_faults(rig, cluster, options.lbfix, trial, totals))
            except (Failed, nginx.Unserved, envoy.Unserved) as error:
                faults = [str(error)]
            print("==", trial.name, *(f"{name}={value}" for name, value in trial.options.items()))
            for fault in faults:
                print("FAIL", fault)
            if faults and options.keep:
                options.keep.mkdir(parents=True, exist_ok=True)
                (options.keep / f"{Path(trial.name).stem.replace(' ', '-')}.yaml").write_text(trial.text)
            failed |= bool(faults)
    for part, whole, floor in FLOORS:
        print(f"{part}: {totals.counts[part]} of {totals.counts[whole]} {whole}")
        if len(options.seeds) >= ENOUGH_SITES and totals.counts[part] < floor * totals.counts[whole]:
            print(f"FAIL that is less than {floor:.0%}")
            failed = True
    for kind, count in sorted(totals.excuses.items()):
        print(f"named by a finding, {kind}: {count}")
    print(f"unexplained: {totals.counts['unexplained']}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
