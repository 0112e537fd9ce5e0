"""The judge must fault what is wrong. It gets real nginx, made-up answers of a gateway, and made-up findings.

    scripts/traffic/isolate traffic.compare.test_judge
"""

import unittest
from contextlib import ExitStack

from traffic.client import Answer, Client, Request
from traffic.compare.convert import Conversion
from traffic.compare.generate import neighbours
from traffic.compare.judge import Judge
from traffic.nginx import run as nginx
from traffic.nginx.ingress import PREFIX
from traffic.nginx.servers import Model
from traffic.objects import Object, make
from traffic.rig import open_rig
from traffic.site import Site

HOST = "shop.example.com"
STAFF = "10.1.2.3"
KINDS = ["rank", "letter-case", "open-end", "empty-rewrite", "encoded-slash", "path-spelling", "now-served", "other-answer"]


def ingress(name: str, path: str, annotations: dict[str, str]) -> Object:
    backend = {"service": {"name": name, "port": {"number": 80}}}
    rule = {"host": HOST, "http": {"paths": [{"path": path, "pathType": "ImplementationSpecific", "backend": backend}]}}
    obj = make("networking.k8s.io/v1", "Ingress", name, "shop", spec={"rules": [rule]})
    obj["metadata"]["annotations"] = {PREFIX + key: value for key, value in annotations.items()}
    return obj


def finding(kind: str, hosts: tuple[str, ...] = (HOST,), paths: tuple[str, ...] = (), message: str = "") -> Object:
    return {"code": "route-path-differs", "kind": kind, "hosts": hosts, "paths": paths, "message": message}


class JudgeTest(unittest.TestCase):
    site: Site
    model: Model

    @classmethod
    def setUpClass(cls) -> None:
        ingresses = [
            ingress("web", "/", {}),
            ingress("items", "/items/[0-9]+", {"use-regex": "true"}),
            ingress("lists", "/items", {}),
            ingress("admin", "/admin(.*)", {"rewrite-target": "$1", "allowlist-source-range": "10.0.0.0/8"}),
        ]
        cls.site = Site(ingresses + neighbours(ingresses), requests=[Request("GET", "/", source=STAFF)])
        stack = cls.enterClassContext(ExitStack())
        cls.model = stack.enter_context(nginx.serve(stack.enter_context(open_rig()), cls.site))

    def answer(self, path: str, source: str = STAFF) -> Answer:
        return Client([]).ask(Request("GET", f"http://{HOST}{path}", source=source))

    def fault(self, path: str, after: Answer, findings: list[Object], source: str = "127.0.0.1") -> str | None:
        request = Request("GET", f"http://{HOST}{path}", source=source)
        judge = Judge(self.site, self.model, Conversion("", [], findings))
        return judge.judge(request, self.answer(path, source), after).fault

    def test_the_same_answer_needs_no_finding(self) -> None:
        self.assertIsNone(self.fault("/items/1", self.answer("/items/1"), []))

    def test_a_finding_excuses_only_its_kind_host_and_path(self) -> None:
        outranked = self.answer("/items") | {"path": "/items/1"}
        self.assertIsNone(self.fault("/items/1", outranked, [finding("rank", paths=("/items/[0-9]+",))]))
        for other in [
            finding("query", message=f"{HOST}: the rank of frankfurt"),
            finding("rank", hosts=("blog.example.com",), message=HOST),
            finding("rank", paths=("/admin(.*)",)),
        ]:
            self.assertEqual(self.fault("/items/1", outranked, [other]), "no finding names it: rank")

    def test_no_finding_excuses_an_answer_that_its_kind_would_not_give(self) -> None:
        stray = self.answer("/admin/x") | {"path": "/items/1"}
        self.assertIn("of no kind", self.fault("/items/1", stray, list(map(finding, KINDS))) or "")

    def test_no_finding_excuses_a_lost_guard(self) -> None:
        for path in ["/admin/x", "/admin%2Fx", "/x/..%2Fadmin/x", "//admin/x"]:
            served = self.answer("/") | {"path": path}
            self.assertEqual(self.fault(path, served, list(map(finding, KINDS))), "served what nginx refused", path)

    def test_an_empty_rewrite_excuses_the_root_only_behind_its_guard(self) -> None:
        root, named = self.answer("/admin/"), [finding("empty-rewrite")]
        self.assertIsNone(self.fault("/admin", root, named, source=STAFF))
        self.assertEqual(self.fault("/admin", root, [], source=STAFF), "no finding names it: empty-rewrite")
        self.assertEqual(self.fault("/admin", root, named), "served what nginx refused")


if __name__ == "__main__":
    unittest.main(warnings="ignore")  # The client keeps its connections open.
