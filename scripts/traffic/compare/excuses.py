"""The kinds of difference, and what a finding must say to name each."""

import re
from dataclasses import dataclass

from traffic.compare.convert import Conversion

PATH = "route-path-differs"
HOST = "route-host-differs"
REDIRECT = "route-redirect-differs"
TLS = "route-tls-differs"
POLICY = "route-policy-differs"
DEFAULTS = "route-defaults"  # Comes once, for all hosts.

# For each kind, the codes that may name it, with a pattern for the message. {host} may be one of a list that is cut.
NAMED_BY = {
    "case": {PATH: "case counts"},
    "open end": {PATH: "whole segments"},
    "dot": {PATH: "as regular expressions"},
    "idle rewrite": {PATH: "rewrites nothing"},
    "empty rewrite": {PATH: "answered 500"},
    "rank": {PATH: "rank"},
    "bare path served": {PATH: ": {path} got 404"},
    "unlisted path": {DEFAULTS: "no rule takes gets 404"},
    "wildcard depth": {HOST: "any number of labels"},
    "falls through": {HOST: "answer for .*{host}"},
    "outranked": {HOST: "answer for .*{host}"},
    "301 for 308": {DEFAULTS: "now 301, not 308", REDIRECT: "308 becomes 301"},
    "status for a POST": {REDIRECT: "POST", DEFAULTS: "30[78] .*POST|POST.* 30[78]"},
    "closing slash": {DEFAULTS: "keeps a closing slash"},
    "query": {REDIRECT: "query"},
    "no certificate": {DEFAULTS: "default certificate, for .*{host}", TLS: "default certificate|no certificate"},
    "two certificates": {TLS: "another certificate"},
    "over a limit": {POLICY: "429"},
    "body limit first": {POLICY: "before the 413"},
    "no passwords": {POLICY: "(?=.*passwords).*503"},
    "sign-in page": {POLICY: "sign-in page"},
}


@dataclass(frozen=True)
class Excuse:
    kind: str
    hosts: tuple[str, ...]  # The finding may be about any of these.
    path: str = ""

    def is_reported(self, conversion: Conversion) -> bool:
        findings = [finding for host in self.hosts for finding in conversion.about(host)]
        findings += [finding for finding in conversion.findings if finding["code"] == DEFAULTS]
        one_host = rf"((?<![\w.-])({'|'.join(map(re.escape, self.hosts))})(?![\w.-])|\d+ more)"
        fields = {"host": one_host, "path": re.escape(self.path)}
        patterns = {code: pattern.format(**fields) for code, pattern in NAMED_BY[self.kind].items()}
        return any(
            finding["code"] in patterns and re.search(patterns[finding["code"]], finding["message"])
            for finding in findings
        )
