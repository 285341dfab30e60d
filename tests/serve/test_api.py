import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import pytest

import twofold
from twofold.models.onnx.local import LocalEmbedder
from twofold.serve.keys import Keys
from twofold.serve.limits import Limits
from twofold.stores.embedded.snapshot import bm25

KB = "/api/kb/default"


def pages(reply):
    return [hit["page"] for hit in reply.json()["results"]]


def test_the_articles_call_flags_the_offside_rule_and_reports_each_leg(served):
    answer = served.client().get(f"{KB}/search/embed?q=what+is+the+offside+rule&size=5").json()
    hit = answer["results"][0]
    assert (answer["low_confidence"], hit["bm25_score"], hit["match_via"]) == (True, None, ["knn"])
    assert 0 < hit["knn_score"] < 1


def test_get_post_and_the_library_agree(served):
    client, wanted = served.client(), {"team": "x"}
    by_get = client.get(f"{KB}/search", params={"q": "card declined", "filter": json.dumps(wanted)}).json()
    by_post = client.post(f"{KB}/search", json={"query": "card declined", "filter": wanted}).json()
    with twofold.open(served.store) as base:
        assert (
            by_get["results"] == by_post["results"] == base.search("card declined", filter=wanted).to_dict()["results"]
        )
    assert [hit["page"] for hit in by_get["results"]] == ["billing/cards"]
    context = client.get(f"{KB}/context", params={"q": "ERR-4021", "max_tokens": 80}).json()
    assert context["text"].startswith("[1] Seat errors > ERR-4021 (https://example.com/seats#err-4021)")


def test_snippets_and_rankings_come_on_request(served):
    answer = served.client().get(f"{KB}/search?q=rotate+keys&snippets=true&explain=true").json()
    snippet = answer["results"][0]["snippet"]
    assert [snippet["text"][start:end] for start, end in snippet["highlights"]] == ["Rotate", "keys", "key"]
    assert {name: len(ranking) for name, ranking in answer["rankings"].items()} == {
        "bm25": 1,
        "knn": 4,
        "fused": 4,
        "final": 4,
    }


def test_every_data_route_needs_a_key_and_a_revoked_one_stops_at_once(served):
    secret = served.key(write=True)
    client = httpx.Client(base_url=served.url, trust_env=False)
    assert client.get("/api/kb", headers={"authorization": f"Bearer {secret}"}).json() == {"kbs": ["default"]}
    assert not any(secret.encode() in path.read_bytes() for path in Path(served.store).glob("twofold.db*"))
    assert client.get("/api/kb", headers={"x-api-key": secret[:-1] + "x"}).status_code == 401
    with closing(Keys(served.store, create=False)) as keys:
        keys.revoke(secret)
    routes = {path: verbs for path, verbs in client.get("/openapi.json").json()["paths"].items() if "/api/" in path}
    replies = [
        client.request(
            verb,
            path.format(kb="default", page_id="keys", rule_id="r", model="m"),
            headers={"x-api-key": secret},
            json={},
        )
        for path, verbs in routes.items()
        for verb in verbs
    ]
    assert {reply.status_code for reply in replies} == {401}


def test_a_kb_out_of_scope_looks_like_one_that_does_not_exist(served):
    outside = served.client().get("/api/kb/internal/status")
    missing = served.client(kbs=None).get("/api/kb/nothing/search?q=x")
    assert (outside.status_code, outside.json()) == (404, missing.json())
    assert "internal" not in missing.text
    assert served.client(kbs=None, write=True).put("/api/kb/.shared/pages/a", json={"text": "x"}).status_code == 422


def test_nothing_of_a_restricted_page_reaches_other_keys(served):
    public, staff = served.client(write=True), served.client(groups=["hr"])
    for route in ("search?q=salary+zepelin&explain=true&snippets=true", "context?q=salary", "status", "pages/pay"):
        assert not any(word in public.get(f"{KB}/{route}").text for word in ("zeppelin", "Salary bands", "board"))
    assert public.get(f"{KB}/search?q=HR-5512").json()["unknown_literals"] == ["HR-5512"]
    assert [client.get(f"{KB}/status").json()["chunks"] for client in (public, staff)] == [4, 5]
    assert public.get(f"{KB}/pages/pay").json() == public.get(f"{KB}/pages/nothing").json()
    assert [
        public.delete(f"{KB}/pages/pay").status_code,
        public.put(f"{KB}/pages/pay", json={"text": ""}).status_code,
    ] == [404, 403]
    assert staff.get(f"{KB}/pages/pay").json()["groups"] == ["hr"]


def test_a_request_narrows_its_groups_and_never_widens_them(served):
    staff = served.client(groups=["hr"])
    assert pages(staff.get(f"{KB}/search?q=salary"))[0] == "pay"
    assert "pay" not in pages(staff.get(f"{KB}/search?q=salary&groups="))
    assert "pay" not in pages(staff.post(f"{KB}/search", json={"q": "salary", "groups": []}))
    assert staff.get(f"{KB}/search?q=salary&groups=board").status_code == 403
    assert served.client().post(f"{KB}/context", json={"q": "salary", "groups": ["all"]}).status_code == 403


def test_groups_in_a_url_are_applied_or_refused_and_never_ignored(served):
    staff = served.client(groups=["hr", "sales"], write=True)
    for groups, status, count in [("hr", 200, 5), ("sales", 404, 4), ("", 404, 4), ("board", 403, None)]:
        assert staff.get(f"{KB}/pages/pay?groups={groups}").status_code == status
        assert staff.get(f"{KB}/status?groups={groups}").json().get("pages") == count
    for verb, path, body in [
        ("POST", f"{KB}/search?groups=sales", {"q": "salary"}),
        ("POST", f"{KB}/context?groups=sales", {"q": "salary"}),
        ("PUT", f"{KB}/pages/new?groups=hr", {"text": "Private."}),
        ("DELETE", f"{KB}/pages/pay?groups=sales", None),
        ("GET", f"{KB}/pages/pay?group=sales", None),
        ("GET", "/api/kb?groups=sales", None),
        ("POST", "/mcp?groups=sales", {}),
    ]:
        assert staff.request(verb, path, json=body).status_code == 422, path


def test_pages_are_written_only_with_a_write_key_and_keep_their_groups(served):
    writer, public = served.client(write=True, groups=["hr"]), served.client()
    assert public.put(f"{KB}/pages/new", json={"text": "x"}).status_code == 403
    assert public.delete(f"{KB}/pages/keys").status_code == 403
    assert writer.put(f"{KB}/pages/new", json={"text": "x", "groups": ["sales"]}).status_code == 403
    assert writer.put(f"{KB}/pages/a/b.md?wait=false", json={"text": "Otters hold hands."}).json()["result"] == "added"
    assert pages(public.get(f"{KB}/search?q=otters&mode=keyword")) == ["a/b.md"]
    assert writer.delete(f"{KB}/pages/a/b.md").status_code == 204
    assert pages(public.get(f"{KB}/search?q=otters&mode=keyword")) == []
    assert writer.put(f"{KB}/pages/pay", json={"text": "New bands."}).json()["result"] == "updated"
    assert public.get(f"{KB}/pages/pay").status_code == 404


def test_bad_arguments_and_large_bodies_are_refused(serve):
    client = serve(limits=Limits(max_body=20_000)).client()
    for bad in ({"size": 101}, {"q": " "}, {"q": "x" * 10_001}, {"fliter": {}}, {"filter": {"a": {"near": 1}}}):
        assert client.post(f"{KB}/search", json={"q": "x"} | bad).status_code == 422
    assert client.get(f"{KB}/search?q=x&filter=team").status_code == 422
    assert client.post(f"{KB}/search", json={"q": "x" * 20_000}).status_code == 413
    assert client.post(f"{KB}/search", content=iter([b" " * 15_000] * 2)).status_code == 413


def test_each_key_has_its_own_rate(serve):
    served = serve(limits=Limits(rate=0.01))
    busy = served.client()
    first, second = busy.get("/api/kb"), busy.get("/api/kb")
    assert (first.status_code, second.status_code, int(second.headers["retry-after"]) > 0) == (200, 429, True)
    assert served.client().get("/api/kb").status_code == 200


def test_overload_is_shed_while_the_server_stays_live(serve, monkeypatch):
    client = serve(limits=Limits(max_in_flight=1)).client()
    client.get("/readyz")
    entered, release = threading.Event(), threading.Event()
    monkeypatch.setattr(Keys, "kbs", lambda self: (entered.set(), release.wait(30), [])[-1])
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(client.get, "/api/kb")
        assert entered.wait(30)
        codes = [client.get(path).status_code for path in ("/api/kb", "/healthz")]
        release.set()
        assert (codes, slow.result().status_code) == ([503, 200], 200)


def test_readiness_tells_the_truth_about_each_leg(serve, monkeypatch):
    monkeypatch.setattr("twofold.serve.pool._HEALTH_SECONDS", 0)
    client = serve().client()
    assert client.get("/readyz").json() == {"status": "ok", "legs": {"bm25": "ok", "knn": "ok"}}
    monkeypatch.setattr(LocalEmbedder, "embed_query", lambda *arguments: 1 / 0)
    reply = client.get("/readyz")
    assert (reply.status_code, reply.json()["legs"]) == (200, {"bm25": "ok", "knn": "failed"})
    assert client.get(f"{KB}/search?q=keys").json()["degraded"] == ["knn"]
    monkeypatch.setattr(bm25, "search", lambda *arguments: 1 / 0)
    assert [client.get(path).status_code for path in ("/readyz", f"{KB}/search?q=keys")] == [503, 503]


@pytest.mark.parametrize(
    ("origins", "allowed"), [((), None), (["https://a.test"], "https://a.test"), (["https://b.test"], None)]
)
def test_cors_is_off_unless_an_origin_is_named(serve, origins, allowed):
    reply = serve(origins=origins).client().get("/api/kb", headers={"origin": "https://a.test"})
    assert reply.headers.get("access-control-allow-origin") == allowed
