"""Runs `lbfix --probe`."""

import os
import subprocess
from pathlib import Path


def probe(lbfix: Path, addresses: str, text: str, *flags: str, **variables: str) -> subprocess.CompletedProcess[str]:
    """`text` is the manifests. The rate is the highest, unless `flags` has another."""
    command = [str(lbfix), "--probe", addresses, "--probe-rate", "1000", *flags]
    return subprocess.run(command, input=text, env=os.environ | variables, capture_output=True, text=True, check=False)
