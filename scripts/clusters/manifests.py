"""Reads manifests and runs the programs that make them."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

import yaml

Object = dict[str, Any]
Key = tuple[str, str, str]

# `helm template` knows none of these unless it is told.
SERVED = {
    "networking.k8s.io/v1": "Ingress IngressClass",
    "gateway.networking.k8s.io/v1": "Gateway HTTPRoute GRPCRoute TLSRoute BackendTLSPolicy ReferenceGrant",
    "gateway.networking.k8s.io/v1beta1": "Gateway HTTPRoute ReferenceGrant",
    "gateway.envoyproxy.io/v1alpha1": "SecurityPolicy ClientTrafficPolicy BackendTrafficPolicy HTTPRouteFilter Backend",
    "traefik.io/v1alpha1": "Middleware",
    "cert-manager.io/v1": "Certificate",
    "monitoring.coreos.com/v1": "ServiceMonitor",
}
API_VERSIONS = ",".join([*SERVED, *(f"{group}/{kind}" for group, kinds in SERVED.items() for kind in kinds.split())])
CLUSTER_SCOPED = {
    "Namespace",
    "GatewayClass",
    "IngressClass",
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
}


class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """YAML 1.1, except that dates and `=` stay strings, as they do in Kubernetes."""


class AnchorLoader(yaml.SafeLoader):
    """YAML lets an anchor be defined again; PyYAML does not."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)  # type: ignore[no-untyped-call]
        return super().compose_node(parent, index)


for tag in ("timestamp", "value"):
    for loader in (Loader, AnchorLoader):
        loader.add_constructor(f"tag:yaml.org,2002:{tag}", loader.construct_scalar)


class Broken(Exception):
    """A build or a render fails."""


def output(*command: str | Path, text: str = "", cwd: Path | None = None) -> str:
    done = subprocess.run(command, input=text, cwd=cwd, capture_output=True, text=True, timeout=120, check=False)
    if done.returncode:
        raise Broken(" ".join(done.stderr.split())[-300:])
    return done.stdout


def documents(text: str) -> list[Object]:
    try:
        found = list(yaml.load_all(text, Loader))
    except yaml.composer.ComposerError:
        found = list(yaml.load_all(text, AnchorLoader))
    return [doc for doc in found if isinstance(doc, dict)]


def objects(text: str) -> list[Object]:
    listed = [
        item for doc in documents(text) for item in (doc.get("items") or [] if doc.get("kind") == "List" else [doc])
    ]
    return [doc for doc in listed if "kind" in doc and dig(doc, "metadata", "name")]


def dig(value: Any, *keys: str) -> Any:
    for name in keys:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def key(obj: Object) -> Key:
    return obj["kind"], obj["metadata"].get("namespace", ""), str(obj["metadata"]["name"])


def merged(*layers: Object | None) -> Object:
    result: Object = {}
    for layer in layers:
        for name, value in (layer or {}).items():
            both = isinstance(value, dict) and isinstance(result.get(name), dict)
            result[name] = merged(result[name], value) if both else value
    return result


def values_in(file: Path) -> Object:
    return merged(*documents(file.read_text()))


def kustomization(folder: Path) -> Path | None:
    return next(
        (
            file
            for name in ("kustomization.yaml", "kustomization.yml", "Kustomization")
            if (file := folder / name).exists()
        ),
        None,
    )


def find_chart(charts: Path, name: str, version: Any) -> Path | None:
    """The newest NAME-VERSION that fits. A range is read as `^`, `~`, `>`, or digits that stop early or end in `x` or `*`."""
    wanted = str(version or "*").strip()
    digits = re.findall(r"\d+", wanted.split("@")[0])[: {"^": 1, "~": 2, ">": 0}.get(wanted[0], 3)]
    found = {}
    for path in charts.glob(f"{name}-*"):
        if (match := re.fullmatch(r"v?(\d+)\.(\d+)\.(\d+)(\.tgz)?", path.name[len(name) + 1 :])) and list(
            match.groups()[: len(digits)]
        ) == digits:
            found[tuple(map(int, match.groups()[:3]))] = path
    return found[max(found)] if found else None


def helm(chart: Path, name: str, namespace: str, values: str, flags: tuple[str, ...]) -> str:
    capabilities = ["--kube-version", "1.34.0", "-a", API_VERSIONS]
    return output(
        "helm", "template", name, chart, "-n", namespace, "--skip-tests", *capabilities, "-f", "-", *flags, text=values
    )


helm_once = cache(helm)  # For charts from other repositories, which do not change.


@contextmanager
def edited(file: Path, options: Object) -> Iterator[None]:
    """Argo CD edits the folder's own kustomization before it builds (util/kustomize/kustomize.go)."""
    original = file.read_text()
    try:
        content = merged(
            *documents(original),
            {name: options[name] for name in ("commonLabels", "commonAnnotations") if name in options},
        )
        content |= {name: options[name] for name in ("namePrefix", "nameSuffix", "namespace") if name in options}
        content |= {
            name: (content.get(name) or []) + options[name] for name in ("patches", "components") if name in options
        }
        file.write_text(json.dumps(content))
        if options.get("images"):
            output("kustomize", "edit", "set", "image", *options["images"], cwd=file.parent)
        yield
    finally:
        file.write_text(original)


def argo_directory(path: Path, options: Object) -> list[Object]:
    def fits(file: Path, patterns: str) -> bool:
        return any(fnmatch(str(file.relative_to(path)), pattern) for pattern in patterns.strip("{}").split(","))

    files = sorted(path.glob("**/*" if options.get("recurse") else "*"))
    chosen = [
        file for file in files if fits(file, options.get("include", "*")) and not fits(file, options.get("exclude", ""))
    ]
    return [obj for file in chosen if file.suffix in (".yaml", ".yml", ".json") for obj in objects(file.read_text())]
