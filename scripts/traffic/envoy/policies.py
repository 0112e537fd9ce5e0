"""Which policy is in force where (gatewayapi/securitypolicy.go, backendtrafficpolicy.go and clienttrafficpolicy.go).

Nothing tells a route that a policy was meant for it. If the policy is missing, misnamed or younger than a rival, the
route serves without it.
"""

from typing import Any

from traffic.envoy.model import Entry, Listener, Policy
from traffic.envoy.store import Store
from traffic.objects import Object, namespace_of, title


class Policies:
    """Those of one kind."""

    def __init__(self, store: Store, kind: str, notes: list[str]) -> None:
        self.by_target: dict[tuple[str, str | None], Object] = {}
        for policy in store.all(kind):
            spec = policy["spec"]
            for target in [spec["targetRef"]] if "targetRef" in spec else spec.get("targetRefs", []):
                name = f"{target['kind']} {namespace_of(policy)}/{target['name']}"
                section = target.get("sectionName")
                winner = self.by_target.setdefault((name, section), policy)
                if name not in store.by_title or section not in sections(store.by_title[name]):
                    notes.append(f"{title(policy)} has no effect on {name}: there is no such target")
                elif winner is not policy:
                    notes.append(f"{title(policy)} has no effect on {name}: {title(winner)} came first")

    def closest(self, target: Object, section: str | None) -> Object | None:
        return self.by_target.get((title(target), section)) or self.by_target.get((title(target), None))

    def of_listener(self, listener: Listener) -> Object | None:
        return self.closest(listener.gateway, listener.spec["name"])

    def of_entry(self, listener: Listener, entry: Entry) -> Policy | None:
        own, parent = self.closest(entry.route, entry.rule.get("name")), self.of_listener(listener)
        if own and parent and "mergeType" in own["spec"]:
            return Policy([own, parent], merged(parent["spec"], own["spec"]))
        chosen = own or parent
        return Policy([chosen], chosen["spec"]) if chosen else None


def sections(target: Object) -> list[str | None]:
    parts = target["spec"].get("listeners") or target["spec"].get("rules", [])
    return [None, *(part.get("name") for part in parts)]


def merged(parent: Object, own: Object) -> Object:
    """Maps merge and lists do not: a route's address rules take the place of the Gateway's."""
    spec = dict(patched(parent, own))
    if "authorization" in own and "defaultAction" not in own["authorization"]:
        # Go writes the missing field as null, which deletes the parent's.
        spec["authorization"] = {key: value for key, value in spec["authorization"].items() if key != "defaultAction"}
    if own["mergeType"] == "StrategicMerge" and "compressor" in own:
        types = [each["type"] for each in own["compressor"]]
        spec["compressor"] = own["compressor"] + [
            each for each in parent.get("compressor", []) if each["type"] not in types
        ]
    return spec


def patched(base: Any, patch: Any) -> Any:
    if isinstance(base, dict) and isinstance(patch, dict):
        return base | {key: patched(base.get(key), value) for key, value in patch.items()}
    # Go leaves an empty list out.
    return base if patch == [] and base else patch
