"""The judge must fault what is wrong. It gets real nginx, made-up answers of a gateway, and made-up findings.

    scripts/traffic/isolate traffic.compare.test_judge
"""

import unittest
from contextlib import ExitStack

from traffic.certificates import issue
from traffic.client import Answer, Client, Request
from traffic.compare.convert import Conversion
from traffic.compare.generate import neighbours
from traffic.compare.install import LENIENT, NAMESPACE
from traffic.compare.judge import HSTS, Judge
from traffic.nginx import run as nginx
from traffic.nginx.ingress import PREFIX
from traffic.nginx.servers import Model
from traffic.objects import Object, make
from traffic.rig import open_rig
from traffic.site import Site

HOST = "shop.example.com"
STAFF = "10.1.2.3"
BLOCKED = "172.16.0.9"
OFFICE = {"allowlist-source-range": "10.0.0.0/8"}
KINDS = ["rank", "letter-case", "open-end", "empty-rewrite", "encoded-slash", "path-spelling", "now-served", "other-answer"]
KINDS += ["refusal-status", "guard-order", "client-certificate", "timeout", "affinity", "headers", "cors", "login"]
MUTUAL = "mutual.example.com"
PROXIES = ("traefik", "envoy")


def ingress(name: str, path: str, annotations: dict[str, str], host: str = HOST) -> Object:
    backend = {"service": {"name": name, "port": {"number": 80}}}
    rule = {"host": host, "http": {"paths": [{"path": path, "pathType": "ImplementationSpecific", "backend": backend}]}}
    obj = make("networking.k8s.io/v1", "Ingress", name, "shop", spec={"rules": [rule]})
    obj["metadata"]["annotations"] = {PREFIX + key: value for key, value in annotations.items()}
    return obj


def finding(kind: str, hosts: tuple[str, ...] = (HOST,), paths: tuple[str, ...] = (), message: str = "") -> Object:
    return {"code": "route-path-differs", "kind": kind, "hosts": hosts, "paths": paths, "message": message}


def get(path: str, source: str = "127.0.0.1") -> Request:
    return Request("GET", f"http://{HOST}{path}", source=source)


def without(answer: Answer, fact: str) -> Answer:
    return {key: value for key, value in answer.items() if key != fact}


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
            ingress("staff", "/staff", {"auth-type": "basic", "auth-secret": "users", "auth-realm": "Staff"} | OFFICE),
            ingress("hidden", "/hidden", {"configuration-snippet": "return 404;"}),
            ingress("framed", "/framed", {"configuration-snippet": "add_header X-Frame-Options DENY;"} | OFFICE),
            ingress("sticky", "/sticky", {"affinity": "cookie", "proxy-read-timeout": "1"}),
            ingress("moved", "/moved", {"permanent-redirect": "https://new.example.io/"}),
            ingress("mutual", "/", {"auth-tls-secret": "shop/clients"}, MUTUAL),
        ]
        ingresses[-1]["spec"]["tls"] = [{"hosts": [MUTUAL], "secretName": "tls"}]
        settings = make("v1", "ConfigMap", "ingress-nginx-controller", NAMESPACE, data=LENIENT | {"block-cidrs": BLOCKED})
        cls.site = Site([*ingresses, settings, *neighbours(ingresses)], [issue("shop/tls", MUTUAL), issue("shop/clients")])
        cls.site.requests = [Request("GET", "/", source=source) for source in (STAFF, BLOCKED)]
        stack = cls.enterClassContext(ExitStack())
        cls.model = stack.enter_context(nginx.serve(stack.enter_context(open_rig()), cls.site))

    def answer(self, path: str, source: str = STAFF) -> Answer:
        return Client([]).ask(Request("GET", f"http://{HOST}{path}", source=source))

    def fault(self, path: str, after: Answer, findings: list[Object], source: str = "127.0.0.1") -> str | None:
        return self.fault_on("traefik", Request("GET", f"http://{HOST}{path}", source=source), after, findings)

    def ask(self, request: Request) -> Answer:
        return Client(self.site.certificates).ask(request)

    def fault_on(self, proxy: str, request: Request, after: Answer, findings: list[Object]) -> str | None:
        judge = Judge(self.site, self.model, Conversion("", [], findings), proxy, has_implementation=True)
        return judge.judge(request, self.ask(request), after).fault

    def assert_needs(self, kind: str, request: Request, after: Answer, proxy: str = "envoy") -> None:
        self.assertIsNone(self.fault_on(proxy, request, after, [finding(kind, (request.host,))]))
        self.assertIn("no finding names it", self.fault_on(proxy, request, after, []) or "")

    def assert_inexcusable(self, request: Request, after: Answer, proxies: tuple[str, ...] = PROXIES) -> None:
        for proxy in proxies:
            self.assertIsNotNone(self.fault_on(proxy, request, after, [finding(kind, (request.host,)) for kind in KINDS]))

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
        self.assert_needs("empty-rewrite", get("/admin", STAFF), root | {"path": "/admin"})
        self.assert_inexcusable(get("/admin"), root | {"path": "/admin"})

    def test_a_refusal_may_become_another_refusal_and_nothing_else(self) -> None:
        for path in ["/admin/x", "/hidden"]:
            request = get(path)
            self.assert_needs("refusal-status", request, {"status": "500"})
            self.assert_needs("refusal-status", request, {"status": "308", "location": f"https://{HOST}{path}"})
            self.assert_inexcusable(request, {"status": "302", "location": "https://new.example.io/"})
            self.assert_inexcusable(request, {"status": "200"})
            self.assert_inexcusable(request, self.answer("/") | {"path": path})
        self.assert_inexcusable(get("/"), {"status": "500"})

    def test_only_on_envoy_and_with_a_login_does_401_come_first(self) -> None:
        self.assert_needs("guard-order", get("/staff"), {"status": "401"})
        self.assertIsNotNone(self.fault_on("traefik", get("/staff"), {"status": "401"}, [finding("guard-order")]))
        self.assertIsNotNone(self.fault_on("envoy", get("/admin/x"), {"status": "401"}, [finding("guard-order")]))

    def test_only_a_client_that_the_controller_blocks_loses_a_redirect(self) -> None:
        self.assert_needs("guard-order", get("/moved", BLOCKED), {"status": "403"})
        self.assert_inexcusable(get("/moved"), {"status": "403"})

    def test_a_handshake_may_fail_only_without_the_certificate(self) -> None:
        stranger, known = (Request("GET", f"https://{MUTUAL}/", client=secret) for secret in ("", "shop/clients"))
        self.assert_needs("client-certificate", stranger, {"status": "SSLError"})
        self.assert_inexcusable(known, {"status": "SSLError"})
        self.assert_inexcusable(stranger, self.ask(known))

    def test_hsts_must_be_kept(self) -> None:
        request = Request("GET", f"https://{MUTUAL}/", client="shop/clients")
        self.assertIsNone(self.fault_on("envoy", request, self.ask(request), []))
        self.assert_inexcusable(request, without(self.ask(request), HSTS))

    def test_a_header_may_spread_to_errors_but_not_change_or_go(self) -> None:
        header = "got.x-frame-options"
        self.assert_needs("headers", get("/framed"), {"status": "403", header: "DENY"})
        self.assert_inexcusable(get("/framed"), {"status": "403", header: "SAMEORIGIN"})
        self.assert_inexcusable(get("/framed", STAFF), without(self.answer("/framed"), header))

    def test_affinity_may_lose_its_cookie_but_not_its_backend(self) -> None:
        self.assert_needs("affinity", get("/sticky"), without(self.answer("/sticky"), "cookie"))
        self.assert_inexcusable(get("/sticky"), self.answer("/sticky") | {"backend": "shop/staff:80"})

    def test_a_timeout_excuses_only_a_slow_backend(self) -> None:
        self.assert_needs("timeout", Request("GET", f"http://{HOST}/sticky", {"X-Hold": "1.5"}), {"status": "408"})
        self.assert_inexcusable(get("/sticky"), {"status": "504"})

    def test_envoy_redirects_an_encoded_slash_to_that_very_path(self) -> None:
        redirect = {"status": "307", "location": f"http://{HOST}/admin/x"}
        self.assert_needs("encoded-slash", get("/admin%2Fx"), redirect)
        self.assert_inexcusable(get("/admin%2Fy"), redirect)
        self.assert_inexcusable(get("/admin%2Fx"), redirect, proxies=("traefik",))


if __name__ == "__main__":
    unittest.main(warnings="ignore")  # The client keeps its connections open.
