"""Holds `lbfix --trace` against the answers of nginx."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from random import Random

from traffic.client import Answer, Request, describe

TRACED_REQUESTS = 20


def expected(answer: Answer) -> str | None:
    """What the trace's first paragraph must have. None for an answer that depends on the client."""
    if "backend" in answer:
        service, _, port = answer["backend"].partition(":")
        return rf"service +Service {re.escape(service)}: port {port}\b"
    if "location" in answer and "rd=" not in answer["location"]:
        return r"\n  answered "
    return r"stops .*404" if answer["status"] == "404" else None


def disagreements(lbfix: Path, manifests: Path, pairs: list[tuple[Request, Answer]], seed: int) -> Iterator[str | None]:
    """One item for each request that is traced: None if it agrees."""
    plain = [(request, answer) for request, answer in pairs if request == Request("GET", request.url) and expected(answer)]
    for request, answer in Random(seed).sample(plain, min(TRACED_REQUESTS, len(plain))):
        run = subprocess.run([lbfix, "--trace", request.url, manifests], capture_output=True, text=True, check=False)
        first = run.stdout.split("\n\n")[0]
        agrees = re.search(expected(answer) or "", first)
        yield None if agrees else f"--trace disagrees with nginx, which gives {describe(answer)}\n{first}{run.stderr}"
