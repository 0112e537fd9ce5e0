"""Runs Traefik on a site."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from traffic.client import Client, Request
from traffic.cluster import Cluster
from traffic.deploy import Deployment, deployed, surroundings
from traffic.network import BALANCERS, PORTS, PROXY_ADDRESS
from traffic.objects import Object, parse, title
from traffic.rig import Rig, running, wait_until
from traffic.site import Site

PROVIDERS = {
    "gateway": "kubernetesgateway",
    "crd": "kubernetescrd",
    "ingress": "kubernetesingress",
    "nginx": "kubernetesingressnginx",
}
READY = parse((Path(__file__).parent / "ready.yaml").read_text())
START_SECONDS = 60
# Traefik retries a denied request for ever. It may yet serve without what it asked for.
SECONDS_AFTER_DENIAL = 4


@dataclass
class Traefik:
    deployment: Deployment
    is_ready: bool
    log: Path

    def errors(self) -> list[str]:
        lines = [line for line in self.log.read_text().splitlines() if " ERR " in line or line.startswith("E")]
        return list(dict.fromkeys(line.split("] ", 1)[-1].split(" ERR ")[-1] for line in lines))


def settings(providers: list[str]) -> Object:
    options: Object = {
        "nginx": {"httpEntryPoint": "http", "httpsEntryPoint": "https"},
        "crd": {"allowExternalNameServices": True},
    }
    enabled = {PROVIDERS[name]: options.get(name, {}) for name in providers}
    return {
        "global": {"checkNewVersion": False, "sendAnonymousUsage": False},
        "log": {"noColor": True},
        "entryPoints": {
            name: {"address": f"{PROXY_ADDRESS}:{port}", "forwardedHeaders": {"trustedIPs": [BALANCERS]}}
            for name, port in PORTS.items()
        },
        "providers": enabled | {"providersThrottleDuration": "10ms"},
    }


def serves_all(providers: list[str]) -> bool:
    answers = (Client([]).send(Request("GET", f"http://ready.invalid/{provider}")) for provider in providers)
    return all(answer.get("backend") == "sandbox/ready:80" for answer in answers)


@contextmanager
def serve(
    rig: Rig, cluster: Cluster, site: Site, providers: list[str], account: str | None = None
) -> Iterator[Traefik]:
    rig.prepare(site)
    given = set(map(title, site.objects))
    secrets = [obj for certificate in site.certificates for obj in certificate.objects() if title(obj) not in given]
    objects = site.objects + secrets + READY
    controller = "k8s.io/ingress-nginx" if "nginx" in providers else "traefik.io/ingress-controller"
    with deployed(cluster, objects + surroundings(objects, controller, rig.backends)) as deployment:
        config, kubeconfig, log = (rig.folder / f"traefik.{suffix}" for suffix in ("yaml", "kubeconfig", "log"))
        config.write_text(json.dumps(settings(providers)))
        kubeconfig.write_text(cluster.kubeconfig(account))
        trusted = rig.folder / "trusted.pem"  # As if a public authority had signed them.
        trusted.write_text("".join(certificate.pem for certificate in site.certificates))
        environment = {"PATH": os.environ["PATH"], "KUBECONFIG": str(kubeconfig), "SSL_CERT_FILE": str(trusted)}
        with running(["traefik", f"--configFile={config}"], environment, log) as process:
            wait_until(lambda: serves_all(providers) or "is forbidden" in log.read_text(), process, START_SECONDS)
            is_ready = wait_until(lambda: serves_all(providers), process, SECONDS_AFTER_DENIAL)
            time.sleep(0.2)  # It switches its entry points one after the other.
            yield Traefik(deployment, is_ready, log)
