"""A public key and a token, through every route and parameter of the OpenAPI document, so a new one is covered too."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest

import twofold
from twofold import Page
from twofold.search import pipeline
from twofold.serve.limits import Limits

# Each is only on a page that is restricted, or outside the key's filter.
HIDDEN = ("zeppelin", "salary", "hr-5512", "board", "payroll", "quokka", "unreleased", "roadmap", "v2/kiln")
SHOWN = {"site": "help"}
PAGES = [
    Page("v1/kiln", "# Kilns\n\nFire the kiln slowly.", metadata=SHOWN),
    Page("v2/kiln", "# Kilns\n\nFire the kiln slowly.", metadata={"site": "unreleased"}),
    Page("wages", "# Salary review\n\nZeppelin kilns.", metadata=SHOWN | {"payroll": "zeppelin"}, groups=["board"]),
    Page("plans", "# Quokka roadmap\n\nThe quokka kiln comes next year.", metadata={"site": "unreleased"}),
]
QUESTIONS = ["kilns", "zepelin salery", "zeppel", "quoka", "quok", "roadm", "kilns v2", "HR-551", "kiln " * 2000]
FILTERS = [{}, {"site": {"not": "help"}}, {"$page": ["wages", "plans"]}, {"$page": {"prefix": ""}}, [{}, None], 0]
FILTERS += [{"site": ["help", "unreleased"]}, {f"k{n}": 1 for n in range(40)}, {"site": list(range(900))}]
NAMES = [["site"], ["payroll", "version"], ["board"], ["all"], [f"k{n}" for n in range(20)]]
IN_PATH = {"kb": ["default", "internal", ".shared"], "page_id": ["v1/kiln", "v2/kiln", "wages", "plans", "pay"]}
OPEN = {"GET ", "GET /{kb}/search", "GET /{kb}/search/embed", "POST /{kb}/search", "GET /{kb}/suggest"}
OPEN |= {"GET /{kb}/facets", "GET /{kb}/article", "GET /{kb}/pages/{page_id}", "POST /{kb}/clicks"}
OPEN |= {"POST /{kb}/feedback"}
OPEN |= {
    "GET /{kb}/ask",
    "POST /{kb}/ask",
    "GET /{kb}/v1/models",
    "GET /{kb}/v1/models/{model}",
    "POST /{kb}/v1/chat/completions",
}


def values(name, schema):
    """The first is an ordinary one. The rest are each that the schema names, and its extremes."""
    if name in ("q", "query", "filter"):
        return FILTERS if name == "filter" else QUESTIONS
    if name == "messages":
        return [[{"role": "user", "content": question}] for question in QUESTIONS]
    found = []
    for one in schema.get("anyOf", [schema]):
        found += (
            one.get("enum")
            or {
                "boolean": [True, False],
                "integer": [int(one.get("minimum", 0)), 20, int(one.get("maximum", 10**6))],
                "string": IN_PATH["page_id"],
                "array": NAMES,
                "object": [SHOWN],
                "null": [],
            }[one.get("type", "object")]
        )
    return found


def requests(document, path, operation, rule_id):
    """Each parameter takes each of its values in turn, as does each part of the path."""
    fields = {("params", one["name"]): one for one in operation.get("parameters", []) if one["in"] == "query"}
    if body := operation.get("requestBody"):
        model = document["components"]["schemas"][body["content"]["application/json"]["schema"]["$ref"].split("/")[-1]]
        for name, schema in model["properties"].items():
            fields["json", name] = {"schema": schema, "required": name in model.get("required", [])}
    choices = {place: values(place[1], one["schema"]) for place, one in fields.items()}
    needed = {place: choices[place][0] for place, one in fields.items() if one["required"]}
    paths = list(
        dict.fromkeys(path.format(kb=k, page_id=p, model=k, rule_id=rule_id) for k, p in product(*IN_PATH.values()))
    )
    tries = [(one, needed) for one in paths]
    tries += [(paths[0], needed | {place: value}) for place, some in choices.items() for value in some]
    for url, given in tries:
        parts = {"params": {}, "json": {} if body else None}
        for (where, name), value in given.items():
            parts[where][name] = json.dumps(value) if (where, name) == ("params", "filter") else value
        yield url, parts


def contents(store):
    with closing(sqlite3.connect(Path(store, "twofold.db"))) as db:
        return list(db.iterdump())


@pytest.fixture
def site(serve):
    served = serve(limits=Limits(rate=1e6, public_rate=1e6))
    with twofold.open(served.store) as base:
        base.add(PAGES)
        for page in ("wages", "plans"):
            base.add_rule(pin=page)
    return served


def token_of_a_key_that_may_do_everything(site):
    """A token has no filter, so the pages outside the public key's are given a group that it lacks."""
    with twofold.open(site.store) as base:
        base.add([replace(page, groups=["board"]) for page in PAGES if page.metadata["site"] == "unreleased"])
        base.add(PAGES[0], public=True)
    return site.token(site.key(groups=None, write=True, answers=1000), groups=["customers"])


@pytest.mark.parametrize("kind", ["public key", "token"])
def test_it_gets_no_hidden_word_and_no_costly_work_and_writes_nothing(site, monkeypatch, kind):
    is_token = kind == "token"
    key = token_of_a_key_that_may_do_everything(site) if is_token else site.public_key(filter=SHOWN, answers=1000)
    client, searches, search = site.sending(key), [], pipeline.search
    document = client.get("/openapi.json").json()
    with twofold.open(site.store) as base:
        base.configure(rerank="full", public_metadata="site,payroll,board,all")
        rule_id = base.rules()[0].id
        everything = base.search("zepelin quoka", groups=twofold.ALL, rerank="off")
        assert set(everything.corrections.values()) == {"zeppelin", "quokka"}  # So there is something to give away.
    monkeypatch.setattr(pipeline, "search", lambda *given, **more: searches.append(given[-1]) or search(*given, **more))
    before, answered = contents(site.store), set()
    for path, operations in document["paths"].items():
        for verb, operation in operations.items():
            for url, parts in requests(document, path, operation, rule_id):
                reply = client.request(verb, url, **parts)
                assert reply.status_code < 500, (url, parts)
                assert not [word for word in HIDDEN if word in reply.text.lower() and word not in str(parts)], parts
                if reply.is_success and path.startswith("/api/"):
                    answered.add(f"{verb.upper()} {path.removeprefix('/api/kb')}")
    assert answered == OPEN
    assert contents(site.store) == before
    assert len(searches) > 100
    for one in searches:
        assert one.rerank in ("off", "light") and not one.preset and not one.explain
        assert one.size <= 20 and one.page <= 10 and len(one.query) <= 500
        assert len(one.facets) <= 10 and len(str(one.filter)) < 1100


def test_its_click_counts_only_for_a_page_that_it_sees(site):
    client = site.visitor(filter=SHOWN)
    with twofold.open(site.store) as base:
        base.configure(analytics_days=7)
    for page in [*IN_PATH["page_id"], "none"]:
        # As a page sends it with `navigator.sendBeacon`: as text, with the key in the URL.
        sent = {"params": {"key": client.headers["x-api-key"]}, "content": json.dumps({"q": "kilns", "page": page})}
        assert client.post("/api/kb/default/clicks", headers={"x-api-key": ""}, **sent).status_code == 204
    assert site.client(write=True, groups=None).get("/api/kb/default/stats").json()["clicks"] == 1
    assert client.get("/api/kb", params={"key": site.key()}, headers={"x-api-key": ""}).status_code == 401


def test_it_is_not_told_why_a_stage_failed(served, monkeypatch):
    def fail(*arguments):
        raise OSError("/srv/models is gone")

    monkeypatch.setattr("twofold.models.onnx.local.LocalEmbedder.embed_query", fail)
    public, secret = (one.get("/api/kb/default/search?q=keys") for one in (served.visitor(), served.client()))
    assert (public.json()["degraded"], "/srv" in public.text, "/srv" in secret.text) == (["knn"], False, True)
