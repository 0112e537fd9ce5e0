"""A real API server from scripts/kube-sandbox, and a client for it."""

import argparse
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from http.client import HTTPSConnection, RemoteDisconnected
from pathlib import Path
from urllib.parse import urlsplit

from traffic.client import HTTP1
from traffic.crds import definitions, read
from traffic.limits import breaches
from traffic.objects import Object, group_of, make, namespace_of, parse

KUBE_SANDBOX = Path(__file__).parent.parent / "kube-sandbox"
SERVER_OWNED = ("creationTimestamp", "resourceVersion", "uid", "managedFields")


class Refused(Exception):
    pass


class Cluster:
    def __init__(self, kubeconfig: Path, has_stand_ins: bool) -> None:
        self.has_stand_ins = has_stand_ins
        self.config = parse(kubeconfig.read_text())[0]
        self.server = HTTPSConnection(urlsplit(self.config["clusters"][0]["cluster"]["server"]).netloc, context=HTTP1)
        self.resources: dict[tuple[str, str], Object] = {}

    def call(self, method: str, path: str, body: Object | None = None) -> Object:
        headers = {
            "Authorization": f"Bearer {self.config['users'][0]['user']['token']}",
            "Content-Type": "application/apply-patch+yaml" if method == "PATCH" else "application/json",
        }
        payload = json.dumps(body, default=str).encode() if body else None
        try:
            self.server.request(method, path, payload, headers)
            response = self.server.getresponse()
        except (RemoteDisconnected, BrokenPipeError):  # The server closes an idle connection.
            self.server.close()
            self.server.request(method, path, payload, headers)
            response = self.server.getresponse()
        reply = response.read().decode()
        if response.status >= 300:
            raise Refused(json.loads(reply)["message"] if reply.startswith("{") else reply.strip())
        return dict(json.loads(reply))

    def path(self, obj: Object) -> str:
        api = obj["apiVersion"]
        base = f"/apis/{api}" if group_of(obj) else f"/api/{api}"
        if (api, obj["kind"]) not in self.resources:
            listed = self.call("GET", base)["resources"]
            self.resources |= {(api, each["kind"]): each for each in listed if "/" not in each["name"]}
        resource = self.resources.get((api, obj["kind"]))
        if not resource:
            raise Refused("no such kind")
        scope = f"/namespaces/{namespace_of(obj)}" if resource["namespaced"] else ""
        return f"{base}{scope}/{resource['name']}/{obj['metadata']['name']}"

    def serves(self, obj: Object) -> bool:
        try:
            return bool(self.path(obj))
        except Refused:
            return False

    def apply(self, obj: Object, is_dry: bool = False) -> None:
        if self.has_stand_ins and (broken := list(breaches(obj))):
            raise Refused("; ".join(broken))
        metadata = {key: value for key, value in obj["metadata"].items() if key not in SERVER_OWNED}
        query = "?fieldManager=sandbox&force=true&fieldValidation=Strict" + "&dryRun=All" * is_dry
        self.call("PATCH", self.path(obj) + query, obj | {"metadata": metadata})

    def define(self, crds: list[Object]) -> None:
        for crd in crds:
            self.apply(crd)
        deadline = time.monotonic() + 60
        for crd in crds:
            spec = crd["spec"]
            version = next(version["name"] for version in spec["versions"] if version["served"])
            while not self.serves(make(f"{spec['group']}/{version}", spec["names"]["kind"], "any")):
                if time.monotonic() > deadline:
                    raise SystemExit(f"the API server does not serve {crd['metadata']['name']}")
                time.sleep(0.1)

    def kubeconfig(self, account: str | None) -> str:
        """For the administrator, or for the ServiceAccount NAMESPACE/NAME."""
        if not account:
            return json.dumps(self.config)
        namespace, name = account.split("/")
        grant = self.call("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token", {"spec": {}})
        user = self.config["users"][0] | {"user": {"token": grant["status"]["token"]}}
        return json.dumps(self.config | {"users": [user]})


@contextmanager
def open_cluster(folder: Path, real_crds: Path | None, more_crds: Path | None = None) -> Iterator[Cluster]:
    crds = definitions(real_crds) + (read(more_crds) if more_crds else [])
    subprocess.run([KUBE_SANDBOX, "start", folder], check=True, stdout=subprocess.DEVNULL)
    try:
        cluster = Cluster(folder / "kubeconfig", has_stand_ins=not real_crds)
        cluster.define(crds)
        yield cluster
    finally:
        subprocess.run([KUBE_SANDBOX, "stop", folder], check=True)


def cluster_for(folder: Path, options: argparse.Namespace) -> AbstractContextManager[Cluster | None]:
    """Envoy needs none, unless there are real CRDs to check its objects against."""
    if options.proxy == "traefik":
        return open_cluster(folder, options.crds)
    return open_cluster(folder, options.crds, options.envoy_crds) if options.crds or options.envoy_crds else nullcontext()
