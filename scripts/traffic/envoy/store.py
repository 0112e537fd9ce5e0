"""The objects of a cluster, and the references between them (gatewayapi/validate.go)."""

import base64
from typing import Any

from traffic.objects import Object, group_of, key_of, namespace_of, title


class Invalid(Exception):
    """What Envoy Gateway reports in a status. It then serves on, mostly with 500."""


def oldest_first(objects: list[Object]) -> list[Object]:
    """Objects without a time are applied together, after the others."""

    def age(obj: Object) -> tuple[str, str, str]:
        return str(obj["metadata"].get("creationTimestamp") or "never"), namespace_of(obj), obj["metadata"]["name"]

    return sorted(objects, key=age)


def without_nulls(value: Any) -> Any:
    """As the API server stores it."""
    if isinstance(value, dict):
        return {key: without_nulls(child) for key, child in value.items() if child is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


class Store:
    def __init__(self, objects: list[Object]) -> None:
        """The earlier object wins a conflict."""
        self.objects: list[Object] = without_nulls(objects)
        self.by_title: dict[str, Object] = {title(obj): obj for obj in self.objects}

    def all(self, kind: str) -> list[Object]:
        return [obj for obj in self.objects if obj["kind"] == kind]

    def follow(self, owner: Object, reference: Object, default_kind: str) -> Object:
        kind = reference.get("kind", default_kind)
        namespace = reference.get("namespace") or namespace_of(owner)
        name = f"{kind} {namespace}/{reference['name']}"
        found = self.by_title.get(name)
        if not found or group_of(found) != reference.get("group", ""):
            raise Invalid(f"there is no {name}")
        is_granted = any(grants(each, owner, found) for each in self.all("ReferenceGrant"))
        if namespace != namespace_of(owner) and not is_granted:
            raise Invalid(f"no ReferenceGrant lets {title(owner)} use {name}")
        return found

    def labels_of(self, namespace: str) -> dict[str, str]:
        found = [obj["metadata"] for obj in self.all("Namespace") if obj["metadata"]["name"] == namespace]
        return {"kubernetes.io/metadata.name": namespace, **(found[0].get("labels", {}) if found else {})}

    def authorities(self, owner: Object, references: list[Object]) -> str:
        bundles = []
        for reference in references:
            holder = self.follow(owner, reference, "Secret")
            keys = [*holder.get("data", {}), *holder.get("stringData", {})]
            known = ["ca.crt", "tls.crt"] if owner["kind"] == "BackendTLSPolicy" else ["ca.crt"]
            # gatewayapi/helpers.go: an only key will do, whatever its name.
            usable = [key for key in known if key in keys] or (keys if len(keys) == 1 else known)
            bundles.append(text_at(holder, usable[0]))
            if "BEGIN CERTIFICATE" not in bundles[-1]:
                raise Invalid(f"{title(holder)} holds no certificate")
        return "".join(bundles)


def grants(grant: Object, owner: Object, target: Object) -> bool:
    source = {"group": group_of(owner), "kind": owner["kind"], "namespace": namespace_of(owner)}
    kind = {"group": group_of(target), "kind": target["kind"]}
    is_named = kind in grant["spec"]["to"] or kind | {"name": target["metadata"]["name"]} in grant["spec"]["to"]
    return namespace_of(grant) == namespace_of(target) and source in grant["spec"]["from"] and is_named


def text_at(holder: Object, key: str) -> str:
    """From a Secret or a ConfigMap."""
    text = (holder.get("data") or {}).get(key, "")
    if holder["kind"] == "Secret":
        text = (holder.get("stringData") or {}).get(key) or base64.b64decode(text).decode(errors="replace")
    if not text:
        raise Invalid(f"{holder['kind']} {key_of(holder)} has no {key}")
    return str(text)
