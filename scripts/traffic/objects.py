"""Kubernetes objects as plain values."""

from typing import Any

import yaml

Object = dict[str, Any]

GATEWAY_GROUP = "gateway.networking.k8s.io"
TRAEFIK_GROUP = "traefik.io"


def parse(stream: str) -> list[Object]:
    documents = yaml.load_all(stream, yaml.CSafeLoader)
    return [obj for document in documents if document for obj in document.get("items", [document])]


def make(api: str, kind: str, name: str, namespace: str | None = None, **fields: Any) -> Object:
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **fields}


def group_of(obj: Object) -> str:
    return str(obj["apiVersion"]).rpartition("/")[0]


def namespace_of(obj: Object) -> str:
    return obj["metadata"].get("namespace") or "default"


def key_of(obj: Object) -> str:
    return f"{namespace_of(obj)}/{obj['metadata']['name']}"


def title(obj: Object) -> str:
    return f"{obj['kind']} {key_of(obj)}"
