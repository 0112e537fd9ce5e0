"""Runs nginx on a site."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from traffic.client import Client, Request
from traffic.nginx.config import Writer
from traffic.nginx.servers import Model, build
from traffic.nginx.syntax import Malformed
from traffic.rig import Rig, running, wait_until
from traffic.site import Site

# conda-forge's bin/nginx is a wrapper that sets a prefix of its own.
NGINX = Path(sys.prefix) / "sbin/nginx"


class Unserved(Exception):
    """nginx refuses the configuration, as it would in a cluster: two paths give the same location, for instance."""


@contextmanager
def serve(rig: Rig, site: Site) -> Iterator[Model]:
    rig.prepare(site)
    model = build(site)
    folder = rig.folder / "nginx"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        (folder / "nginx.conf").write_text(Writer(rig, folder, site, model).config())
    except Malformed as error:
        raise Unserved(str(error)) from error
    command = [str(NGINX), "-p", str(folder), "-c", "nginx.conf", "-e", "stderr", "-g", "error_log stderr emerg;"]
    probe = Request("GET", "http://ready.invalid/")
    with running(command, {"PATH": os.environ["PATH"]}, folder / "log") as process:
        if not wait_until(lambda: Client([]).send(probe)["status"].isdigit(), process, 30):
            raise Unserved((folder / "log").read_text())
        yield model
