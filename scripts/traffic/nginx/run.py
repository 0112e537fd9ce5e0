"""Runs nginx on a site."""

import http.client
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from traffic.network import PROXY_ADDRESS
from traffic.nginx.config import Writer
from traffic.nginx.servers import Model, build
from traffic.nginx.syntax import Malformed
from traffic.rig import Rig, running, wait_until
from traffic.site import Site

# conda-forge's bin/nginx is a wrapper that sets a prefix of its own.
NGINX = Path(sys.prefix) / "sbin/nginx"


class Unserved(Exception):
    """nginx refuses the configuration, as it would in a cluster: two paths give the same location, for instance."""


def is_ready(address: str) -> bool:
    try:
        with closing(http.client.HTTPConnection(address, timeout=5)) as connection:
            connection.request("GET", "/", headers={"Host": "ready.invalid"})
            return connection.getresponse().status > 0
    except (OSError, http.client.HTTPException):
        return False


@contextmanager
def serve(rig: Rig, site: Site, address: str = PROXY_ADDRESS) -> Iterator[Model]:
    rig.prepare(site)
    model = build(site)
    folder = rig.folder / "nginx"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        (folder / "nginx.conf").write_text(Writer(rig, folder, site, model, address).config())
    except Malformed as error:
        raise Unserved(str(error)) from error
    command = [str(NGINX), "-p", str(folder), "-c", "nginx.conf", "-e", "stderr", "-g", "error_log stderr emerg;"]
    with running(command, {"PATH": os.environ["PATH"]}, folder / "log") as process:
        if not wait_until(lambda: is_ready(address), process, 30):
            raise Unserved((folder / "log").read_text())
        yield model
