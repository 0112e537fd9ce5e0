"""A difference is excused by a finding's kind, hosts and paths, as the JSON report gives them, and never by its words."""

from dataclasses import dataclass

from traffic.compare.convert import Conversion

# A host with no certificate loses HTTPS, unless that ends at a balancer or another host's listener takes it.
ALSO_NAMED_BY = {"no-https": ("tls-in-front", "certificate", "other-host")}


@dataclass(frozen=True)
class Excuse:
    kind: str
    hosts: tuple[str, ...]  # The finding may be about any of these.
    path: str = ""  # As an Ingress lists it. Empty if no path had a part in nginx's answer.

    def is_reported(self, conversion: Conversion) -> bool:
        kinds = (self.kind, *ALSO_NAMED_BY.get(self.kind, ()))
        return any(
            finding["kind"] in kinds and (not self.path or not finding["paths"] or self.path in finding["paths"])
            for host in self.hosts
            for finding in conversion.about(host)
        )
