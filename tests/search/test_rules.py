import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

import twofold
from twofold import InvalidInput, Page
from twofold.cli import app


def page(name, text, **more):
    return Page(name, f"# {name.rpartition('/')[2]}\n\n{text}", **more)


@pytest.fixture
def kb(kb):
    kb.add(
        [
            page("plans", "Starter and Team."),
            page("login", "Sign in with a password. Sign in again after ERR-4021."),
            page("help", "Cannot sign in? Ask about pricing."),
            page("secret", "Sign in as the owner.", groups=["hr"]),
        ]
    )
    return kb


def found(kb, query, size=20, **options):
    return [hit.page for hit in kb.search(query, size, **({"mode": "keyword"} | options)).results]


@pytest.mark.parametrize(
    ("rule", "same", "others"),
    [
        ("sign in", ["Sign-In?", " sign   in ", "signin", "signing in", "SIGN IN"], ["sign", "sign in sso", "in sign"]),
        ("café prices", ["Cafe price", "ｃａｆé prices!"], ["cafe"]),
        ("pricing", ["pricnig", "pricin"], ["not pricing"]),
        ("重置密码", ["重置 密码？"], ["密码"]),
        ("C++", ["c++"], ["c", "C#"]),
        ("v1.2", ["1.2"], ["12", "v1.3"]),
        ("&&", [" && "], ["||"]),
    ],
)
def test_a_query_matches_as_people_type_it(kb, rule, same, others):
    kb.add_rule(rule, pin="plans")
    assert [query for query in same + others if found(kb, query)[:1] == ["plans"]] == same


def test_a_pin_for_a_query_answers_it_and_a_pin_for_all_does_not(kb):
    rule = kb.add_rule("zebra", pin="plans")
    response = kb.search("zebra", mode="keyword", explain=True)
    assert not response.low_confidence and rule.id in response.evidence.rule
    assert response.rankings["final"][0].contributions == {"pin_rule": response.results[0].score}
    assert [rule.id in stage.detail for stage in response.stages if stage.name == "rules"] == [True]
    assert kb.context("zebra").passages[0].page == "plans" and not kb.context("zebra").low_confidence

    kb.add_rule(pin="help")
    assert found(kb, "zebra") == ["plans", "help"]
    assert found(kb, "giraffe") == ["help"] and kb.search("giraffe", mode="keyword").low_confidence
    assert [found(kb, "ERR-4021", 1, page=number) for number in (1, 2, 3)] == [["help"], ["login"], []]


@pytest.mark.parametrize("action", ["pin", "hide", "demote"])
@pytest.mark.parametrize("query", ["sign in", None])
def test_a_rule_for_a_page_that_may_not_be_seen_leaves_no_trace(kb, action, query):
    def seen():
        response = kb.search("sign in", explain=True).to_dict()
        stages = [(one["name"], one["hits"], one["detail"]) for one in response["stages"]]
        return response | {"ms": 0, "stages": stages}, kb.suggest("sign in").results

    before = seen()
    kb.add_rule(query, **{action: "secret"})
    assert seen() == before


def test_nothing_rests_on_a_hidden_page(kb):
    rule = kb.add_rule(hide="login")
    kb.add_rule("ERR-4021", pin="login")
    response = kb.search("ERR-4021", explain=True)
    assert response.low_confidence and response.unknown_literals == ["ERR-4021"]
    assert "login" not in found(kb, "sign in", mode="hybrid", preset="article-2", rerank="off")
    assert f"{rule.id} hid login" in [stage.detail for stage in response.stages]
    assert not kb.search("pasword").corrections and not kb.suggest("log").results and kb.page("login")


def test_hiding_for_one_query_leaves_the_others(kb):
    kb.add_rule("password", hide="login")
    assert found(kb, "Passwords") == found(kb, "pasword") == [] and found(kb, "a password again") == ["login"]


def test_a_demoted_page_drops_behind_ten_others(kb):
    kb.add(page(f"p{number:02}", f"Sign in. {'More ' * number}ERR-{4021 + number // 2}") for number in range(1, 15))
    before = found(kb, "sign in")
    kb.add_rule(demote=before[0])
    assert found(kb, "sign in") == [*before[1:11], before[0], *before[11:]]
    response = kb.search("sign in", 1, 11, mode="keyword", explain=True)
    assert response.rankings["final"][10].contributions["demote_rule"] < 0

    exact = found(kb, "ERR-4021")
    kb.add_rule(demote=exact[0])
    assert exact[0] in found(kb, "ERR-4021")[:2]
    kb.add_rule("ERR-4021", demote=exact[0])
    assert found(kb, "ERR-4021").index(exact[0]) >= 10


def test_rules_and_versions(kb):
    kb.add(page(f"v{n}/kiln", "Fire the kiln slowly.", metadata={"version": str(n)}) for n in (1, 2, 3))
    kb.add_rule("kiln", pin="v2/kiln")
    [hit] = kb.search("kiln", mode="keyword").results
    assert (hit.page, [one["page"] for one in hit.other_versions]) == ("v2/kiln", ["v3/kiln", "v1/kiln"])
    assert [hit.page for hit in kb.suggest("kiln").results] == ["v2/kiln"]
    kb.add_rule("oven", pin="v3/kiln")
    assert found(kb, "oven", filter={"version": ["1", "2"]}) == ["v2/kiln"]

    kb.add_rule("fire", hide="v3/kiln")
    assert found(kb, "fire") == []
    kb.add_rule(hide="v2/kiln")
    assert kb.facets(["version"]) == {"version": {"3": 1}}


def kiln(version):
    return page(f"v{version}/kiln", f"Fire the kiln slowly, and let it cool overnight. Use cone {version}.")


def test_a_rule_for_the_newest_version_follows_a_release_and_one_for_an_older_version_stays(kb):
    kb.add_rule("waiting", pin="v1/kiln")
    kb.add([kiln(1), kiln(2), page("wood", "Let a wood stove burn slowly, for this is a much longer page than those.")])
    assert found(kb, "slowly") == ["v2/kiln", "wood"]
    kb.add_rule("oven", pin="v2/kiln")
    kb.add_rule("fire", hide="v2/kiln")
    kb.add_rule("slowly", demote="v2/kiln")
    kb.add_rule("cool", hide="v1/kiln")
    assert list(kb.add(kiln(3)).warnings) == ["v3/kiln"]
    queries = ["oven", "fire", "slowly", "cool", "waiting"]
    assert [found(kb, query) for query in queries] == [["v3/kiln"], [], ["wood", "v3/kiln"], ["v3/kiln"], ["v1/kiln"]]

    kb.delete(["v2/kiln", "v3/kiln"])
    kb.add(kiln(4))
    assert [found(kb, query) for query in queries] == [["v4/kiln"], [], ["wood", "v4/kiln"], ["v4/kiln"], ["v1/kiln"]]
    assert not any(rule.missing for rule in kb.rules())


def test_a_pin_that_has_followed_a_release_can_be_put_back(kb):
    kb.add(kiln(1))
    kb.add_rule("oven", pin="v1/kiln")
    kb.add(kiln(2))
    kb.add_rule("oven", pin="v1/kiln")
    kb.add(kiln(3))
    assert (len(kb.rules()), found(kb, "oven")) == (1, ["v1/kiln"])


def test_a_pin_follows_a_rename_and_a_rule_for_a_retired_version_does_not(kb, write):
    text = "# Kiln\n\nFire the kiln slowly, and let it cool overnight."
    kb.index(docs := write({"v1/kiln.md": text, "v2/kiln.md": text, "a.md": "# Glaze\n\nStir the glaze well."}))
    kb.add_rule(hide="docs/v1/kiln.md")
    kb.add_rule("paint", pin="docs/a.md")
    (docs / "v1").rename(docs / "v3")
    (docs / "a.md").rename(docs / "b.md")
    kb.sync()
    assert (found(kb, "kiln"), found(kb, "paint")) == (["docs/v3/kiln.md"], ["docs/b.md"])


@pytest.mark.parametrize("folder", ["legacy", "v1.0"])
def test_a_hidden_older_version_stays_hidden_when_its_folder_is_renamed(kb, write, folder):
    text = "# Kiln\n\nFire the kiln slowly, and let it cool overnight."
    kb.index(docs := write({"v1/kiln.md": text, "v2/kiln.md": f"{text} Wear gloves."}))
    kb.add_rule(hide="docs/v1/kiln.md")
    (docs / "v1").rename(docs / folder)
    kb.sync()
    assert [(rule.page, rule.missing) for rule in kb.rules()] == [(f"docs/{folder}/kiln.md", False)]


def test_a_rule_replaces_one_for_the_same_query_and_page(kb):
    first = kb.add_rule("Sign in", pin="help")
    assert kb.add_rule("Sign in", pin="help") == first and kb.rules() == [first]
    second = kb.add_rule("sign-in", hide="help")
    assert kb.rules() == [second] and found(kb, "sign in") == ["login"]


def test_a_missing_page_is_reported_until_it_is_there(kb):
    rule = kb.add_rule("zebra", pin="zoo")
    assert rule.missing and kb.status().missing_rules == [rule] and kb.search("zebra", mode="keyword").low_confidence
    kb.add(page("zoo", "Animals."))
    assert not kb.rules()[0].missing and found(kb, "zebra") == ["zoo"]


@pytest.mark.parametrize(
    "rule",
    [{}, {"pin": "a", "hide": "b"}, {"pin": ""}, {"pin": 1}, {"pin": "a\0"}]
    + [{"query": query, "pin": "a"} for query in ("", " ", 5, "x" * 1001)],
)
def test_a_bad_rule_is_refused(kb, rule):
    with pytest.raises(InvalidInput):
        kb.add_rule(**rule)
    assert not kb.rules()


def test_writers_lose_no_rule_and_a_search_reads_the_list_once(kb, tmp_path, monkeypatch):
    with twofold.open(tmp_path / "store") as other, ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: other.add_rule(f"word {n}", pin="plans"), range(20)))
    assert len(kb.rules()) == 20 and found(kb, "word 7") == ["plans"]
    assert sum(name.startswith("rules") for name in kb._store.records()) == 2

    read, record = [], kb._store.record
    monkeypatch.setattr(kb._store, "record", lambda name: read.append(name) or record(name))
    assert found(kb, "word 8") == ["plans"] and not read


def test_the_commands(kb, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, [*arguments, "--store", str(tmp_path / "store")])

    added = json.loads(run("rules", "add", "zebra", "--pin", "plans", "--json").stdout)
    assert "pin_rule" in run("search", "zebra", "--mode", "keyword", "--explain").stdout
    assert "Did you mean login?" in run("rules", "add", "--query", "a", "--hide", "ogin").stderr
    assert "ogin for “a”  The page is missing." in run("status").stdout
    assert run("rules", "delete", added["id"]).exit_code == 0 and run("rules", "delete", added["id"]).exit_code == 1
    assert [rule["page"] for rule in json.loads(run("rules", "list", "--json").stdout)["rules"]] == ["ogin"]
    assert run("suggest", "pl").stdout.startswith("plans  plans\n")
    assert run("facets").stdout == "language: en (3)\n"
    assert "language: en (2)" in run("search", "sign", "--mode", "keyword", "--facet", "language").stdout


def test_a_page_whose_id_is_only_a_version_can_be_hidden(kb):
    kb.add(Page("v1/", "# Home\n\nWelcome to the orchard."))
    kb.add_rule(hide="v1/")
    assert not kb.search("orchard", mode="keyword").results
