"""Runs `lbfix --probe` on nginx, set up from Ingresses, and on Traefik or Envoy with what lbfix made of them.

    scripts/traffic-probe --lbfix PROGRAM [--proxy envoy] [--seeds 0..4] [--save FILE]

On examples/prove-the-cut-over it must pass, and then catch a removed guard, a wrong certificate and a missing route.
On generated sites it must raise no alarm. The exit code is 1 otherwise.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import yaml

from traffic import crds, traefik
from traffic.certificates import issue
from traffic.cluster import Cluster, cluster_for
from traffic.compare.convert import convert
from traffic.compare.main import (
    BASE_OPTIONS,
    IMPLEMENTATIONS,
    OF_THE_OLD_CONTROLLER,
    add_trial_options,
    generated,
    with_objects,
)
from traffic.compare.probes import probed
from traffic.envoy import run as envoy
from traffic.network import PROXY_ADDRESS
from traffic.nginx import run as nginx
from traffic.objects import Object, parse
from traffic.probe import manners
from traffic.probe.command import probe
from traffic.rig import Rig, open_rig
from traffic.site import Site

EXAMPLE = Path(__file__).parents[3] / "examples/prove-the-cut-over/input.yaml"
OLD_ADDRESS = "127.0.0.2"
ADDRESSES = f"{OLD_ADDRESS},{PROXY_ADDRESS}"


def remove_guard(site: Site) -> None:
    site.objects = [obj for obj in site.objects if obj["kind"] != "SecurityPolicy"]
    for route in (obj for obj in site.objects if obj["kind"] == "HTTPRoute" and obj["metadata"]["name"].startswith("admin")):
        for rule in route["spec"]["rules"]:
            rule["filters"] = [one for one in rule.get("filters", []) if one["type"] != "ExtensionRef"]


def swap_certificate(site: Site) -> None:
    site.certificates = [issue(one.secret, "other.example.org") if one.secret == "shop/shop-tls" else one for one in site.certificates]


def remove_route(site: Site) -> None:
    site.objects = [obj for obj in site.objects if (obj["kind"], obj["metadata"]["name"]) != ("HTTPRoute", "docs")]


# With the host that must come first, its standing, and an aspect in which it must differ.
MISTAKES: list[tuple[Callable[[Site], None], tuple[str, str, str]]] = [
    (remove_guard, ("admin.example.com", "opened", "status")),
    (swap_certificate, ("shop.example.com", "differs", "certificate")),
    (remove_route, ("docs.example.com", "differs", "status")),
]


@dataclass
class Bench:
    rig: Rig
    cluster: Cluster | None
    proxy: str
    lbfix: Path

    @contextmanager
    def new_proxy(self, site: Site) -> Iterator[None]:
        moved = with_objects(site, [obj for obj in site.objects if obj["kind"] not in OF_THE_OLD_CONTROLLER])
        if self.cluster and self.proxy == "traefik":
            with traefik.serve(self.rig, self.cluster, moved, ["gateway", "crd"]) as proxy:
                assert proxy.is_ready, proxy.errors()
                yield
        else:
            with envoy.serve(self.rig, moved):
                yield

    def hosts(self, text: str, *flags: str) -> tuple[int, list[Object]]:
        run = probe(self.lbfix, ADDRESSES, text, "--report-format=json", *flags)
        assert run.stdout, run.stderr
        return run.returncode, json.loads(run.stdout)["hosts"]

    def alarms(self, text: str, options: dict[str, str]) -> Iterator[str]:
        """The conversion's options tell which hosts it has blocked."""
        flags = [f"--set=gateway-api.{name}={value}" for name, value in options.items()]
        code, hosts = self.hosts(text, "--probe-limit=1200", *flags)
        print(f"     {sum(host['requests'] for host in hosts)} requests:", *(host["standing"] for host in hosts))
        alarms = [one for host in hosts for one in host["disagreements"] if one["standing"] not in ("named", "stays")]
        yield from (f"a false alarm: {one}" for one in alarms[:: len(alarms) // 8 + 1])
        if code != 0 and not alarms:
            yield f"exit {code}"

    def try_example(self, save: Path | None) -> Iterator[str]:
        text, options = EXAMPLE.read_text(), BASE_OPTIONS[self.proxy] | {"implementation": IMPLEMENTATIONS[self.proxy]}
        site, conversion = probed(parse(text), 0), convert(self.lbfix, options, text)
        with nginx.serve(self.rig, site, OLD_ADDRESS):
            with self.new_proxy(with_objects(site, conversion.objects)):
                yield from self.alarms(conversion.text, {})
                yield from self.alarms(text, options)
            for spoil, wanted in MISTAKES:
                spoilt = with_objects(site, deepcopy(conversion.objects))
                spoil(spoilt)
                with self.new_proxy(spoilt):
                    # The mistake may be in the cluster alone, or in the manifests too.
                    for manifests in (conversion.text, yaml.safe_dump_all(spoilt.objects)):
                        code, (first, *others) = self.hosts(manifests)
                        aspects = {one["aspect"] for one in first["disagreements"] if one["standing"] == wanted[1]}
                        is_caught = (code, first["host"], first["standing"]) == (1, *wanted[:2]) and wanted[2] in aspects
                        if not is_caught or any(other["standing"] not in ("same", "named") for other in others):
                            yield f"{spoil.__name__} gives exit {code}: {[(one['host'], one['standing']) for one in (first, *others)]}"
                    if save and spoil is remove_guard:
                        save.write_text(probe(self.lbfix, ADDRESSES, conversion.text).stdout)

    def try_seed(self, seed: int) -> Iterator[str]:
        trial = generated(seed, self.proxy)
        site, conversion = probed(parse(trial.text), seed), convert(self.lbfix, trial.options, trial.text)
        if not any(obj["kind"] == "HTTPRoute" for obj in conversion.objects):
            return
        with nginx.serve(self.rig, site, OLD_ADDRESS), self.new_proxy(with_objects(site, conversion.objects)):
            yield from (f"seed {seed}: {alarm}" for alarm in self.alarms(trial.text, trial.options))


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("traffic-probe", usage=__doc__)
    add_trial_options(parser)
    parser.add_argument("--save", type=Path, metavar="FILE", help="write there what is printed for the removed guard")
    crds.add_options(parser)
    return parser.parse_args()


def main() -> int:
    options, code = arguments(), 0
    with open_rig() as rig, cluster_for(rig.folder, options) as cluster:
        bench = Bench(rig, cluster, options.proxy, options.lbfix)
        of_seeds = (fault for seed in options.seeds for fault in bench.try_seed(seed))
        for fault in chain(manners.faults(options.lbfix), bench.try_example(options.save), of_seeds):
            print("FAIL", fault, flush=True)
            code = 1
    return code


if __name__ == "__main__":
    sys.exit(main())
