"""`twofold.toml`: applying it, refusing its mistakes, and exporting it."""

import shutil
import tomllib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

import twofold
from twofold.ingest.indexer import Indexer
from twofold.records import Change

PAGES = {
    "docs/plans.md": "# Plans\n\nThe team plan costs ten euros a seat.",
    "docs/export.md": "# Export\n\nDownload all your boards as an archive.",
    "docs/old.md": "# Legacy importer\n\nThe legacy importer reads spreadsheets.",
    "docs/notes/launch.md": "# Launch\n\nThe unannounced rocket ships in March.",
    "docs/staff/oncall.md": "# On call\n\nThe pager rotates every Monday.",
    "handbook/leave.md": "# Leave\n\nEveryone has thirty days of holiday.",
}
QUESTIONS = '{"page": "docs/plans.md", "by": "person", "questions": ["is it dear"]}\n'
FILE = """\
questions = "questions.jsonl"

[settings]
synonyms = "bill = invoice"
rerank = "off"
exclude_phrases = ["do not publish"]
analytics_days = 30

[[sources]]
location = "docs/staff"
groups = ["oncall"]

[[sources]]
location = "docs"
exclude = ["notes/", "*.tmp.md"]
base_url = "https://example.com/docs"
metadata = { product = "hub" }

[[sources]]
location = "handbook"
groups = ["staff"]

[[rules]]
query = "pricing"
pin = "docs/plans.md"

[[rules]]
hide = "https://example.com/docs/old.md"
"""
BARE = '[[sources]]\nlocation = "docs"\n\n[[sources]]\nlocation = "handbook"\n'


@pytest.fixture
def repo(tmp_path):
    folder = tmp_path / "repo"
    for name, text in (PAGES | {"questions.jsonl": QUESTIONS}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def apply(kb, repo):
    kb.configure(language=None)

    def apply_text(text=FILE, **options):
        (repo / "twofold.toml").write_text(text)
        return kb.apply(repo / "twofold.toml", **options)

    return apply_text


def public(kb):
    """The pages that anyone can find."""
    return {hit.page for word in PAGES.values() for hit in kb.search(word, size=20).results}


def actions(report):
    return sorted((change.action, change.kind) for change in report.changes)


def test_the_report_counts_each_unread_document_of_every_source_once(repo, apply):
    for file in ("docs/a.pptx", "docs/staff/b.pptx", "handbook/c.pptx"):
        (repo / file).write_text("x")
    assert apply().pages.unread == {".pptx": 3}


def test_apply_follows_a_repository_through_its_life(kb, repo, apply):
    planned = apply(dry_run=True)
    assert not kb.page_ids() and not kb.rules() and not kb.settings.differences()

    added = apply()
    assert actions(added) == actions(planned) and added.pages.added == planned.pages.added == 5
    assert public(kb) == {"docs/plans.md", "docs/export.md"}
    assert kb.search("pager", groups=["oncall"]).results[0].page == "docs/staff/oncall.md"
    assert (kb.synonyms(), kb.settings.rerank) == (["bill = invoice"], "off")
    assert {rule.action: rule.page for rule in kb.rules()} == {"hide": "docs/old.md", "pin": "docs/plans.md"}
    assert [taught.question for taught in kb.questions()] == ["is it dear"]
    assert kb.status().embeddings["ok"] == kb.status().chunks

    again = apply()
    assert (again.changes, again.pages.unchanged, again.pages.updated) == ([], 5, 0)

    (repo / "docs/export.md").write_text("# Export\n\nDownload a tarball.")
    assert apply().pages.updated == 1 and "tarball" in kb.page("docs/export.md").text

    restricted = FILE + '\n[[sources]]\nlocation = "docs/export.md"\ngroups = "customers"\n'
    assert actions(apply(restricted)) == [("change", "source")] and public(kb) == {"docs/plans.md"}

    (repo / "docs/export.md").unlink()
    assert apply(restricted).pages.removed == 1

    shutil.rmtree(repo / "handbook")
    (repo / "docs/new.md").write_text("# New\n\nFresh words.")
    failed = apply(restricted).pages
    assert list(failed.sync_errors) == ["handbook"] and failed.added == 1
    assert kb.page("handbook/leave.md", groups=["staff"])


@pytest.fixture
def seen(kb, monkeypatch):
    """The pages that anyone could find at some moment of a run."""
    seen, update_families = set(), Indexer.update_families

    def look(indexer):
        update_families(indexer)
        seen.update(public(kb))

    monkeypatch.setattr(Indexer, "update_families", look)
    return seen


@pytest.mark.parametrize(
    "name", ["docs/old.md", "https://example.com/docs/old.md", "https://example.com/docs/old.md#a"]
)
def test_a_restricted_part_and_a_hidden_page_are_never_public_on_the_way(kb, apply, seen, name):
    text = FILE.replace("https://example.com/docs/old.md", name)
    apply(text)
    assert seen == {"docs/plans.md", "docs/export.md"}
    assert apply(text).changes == [] and [rule.page for rule in kb.rules() if rule.action == "hide"] == ["docs/old.md"]


@pytest.mark.parametrize("entry", ['location = "docs"\nname = "help"', 'location = "help"'])
def test_hide_rules_follow_a_source_to_its_new_name(kb, repo, apply, seen, entry):
    hide = '[[rules]]\nhide = "docs/old.md"\n'
    apply(f'[[sources]]\nlocation = "docs"\n{hide}')
    kb.add_rule(hide="docs/notes")
    if "name" not in entry:
        (repo / "docs").rename(repo / "help")
    before = kb.rules()
    planned = apply(f"[[sources]]\n{entry}\n{hide}", prune=True, dry_run=True).changes
    assert kb.rules() == before and apply(f"[[sources]]\n{entry}\n{hide}", prune=True).changes == planned
    assert public(kb) == {"help/plans.md", "help/export.md", "help/staff/oncall.md"}
    assert not seen & {"help/old.md", "help/notes/launch.md"}


def test_what_left_the_file_is_taken_back_but_no_restriction_is_lifted(kb, apply):
    apply(FILE.replace("[settings]", '[settings]\nkeep_pages = ["docs/x.md"]\npublic_metadata = ["owner"]'))
    for _ in range(2):
        report = apply(BARE)
        assert public(kb) == {"docs/plans.md", "docs/export.md"}
        assert kb.settings.differences() == {"exclude_phrases": ["do not publish"], "analytics_days": 30}
        assert [rule.action for rule in kb.rules()] == ["hide"] and not kb.questions()
        assert "product" not in kb.page("docs/plans.md").metadata
    assert actions(report) == [("keep", "rule"), ("keep", "setting"), *[("keep", "source")] * 3]

    apply(BARE, lift=True)
    assert public(kb) == set(PAGES) and not kb.settings.exclude_phrases
    assert apply(BARE).changes == []


@pytest.mark.parametrize(
    ("old", "new", "opened"),
    [
        ('groups = ["staff"]', "groups = []", {"handbook/leave.md"}),
        ('groups = ["oncall"]', "groups = []", {"docs/staff/oncall.md"}),
        ('["notes/", "*.tmp.md"]', "[]", {"docs/notes/launch.md"}),
        ('"notes/"', '"ntoes/"', set()),
        ('hide = "', 'demote = "', set()),
        ('location = "docs"\nexclude = ["notes/", "*.tmp.md"]', 'location = "docs"\nname = "guide"', None),
    ],
)
def test_only_plain_words_open_pages(kb, apply, old, new, opened):
    apply()
    before = public(kb)
    apply(FILE.replace(old, new))
    if opened is None:
        assert "guide/plans.md" in kb.page_ids() and "guide/notes/launch.md" not in kb.page_ids()
        assert not {"docs/old.md", "guide/old.md", "guide/staff/oncall.md"} & public(kb)
    else:
        assert public(kb) - before == opened


def test_include_patterns_stay_until_they_are_cleared(kb, apply):
    source = '[[sources]]\nlocation = "docs"\n'
    apply(source + 'include = "plans.md"')
    assert actions(apply(source)) == [("keep", "source")] and kb.page_ids() == ["docs/plans.md"]
    assert apply(source + "include = []").pages.added == 4


def test_a_source_is_removed_only_by_prune_and_only_if_it_was_the_files(kb, repo, apply):
    kb.index(repo / "handbook", name="by-hand")
    files = '[[sources]]\nlocation = "docs/plans.md"\n'
    apply(files + '[[sources]]\nlocation = "docs/old.md"\n[[sources]]\nlocation = "handbook"\nname = "book"\n')
    assert actions(apply(files)) == [("keep", "source")] * 2 and len(kb.page_ids()) == 4
    assert actions(apply(files, prune=True, dry_run=True)) == [("remove", "source")] * 2 and len(kb.page_ids()) == 4
    assert apply(files, prune=True).pages.removed == 2
    assert sorted(kb.page_ids()) == ["by-hand/leave.md", "docs/plans.md"] and apply(files).changes == []


def test_what_a_lead_did_is_left_alone(kb, repo, apply):
    apply()
    kb.add_synonym("mfa = 2fa")
    kb.add_rule("pricing", hide="docs/plans.md")
    kb.add_questions("docs/export.md", ["is it dear", "take my data out"])
    kb.configure(analytics_days=0, question_log_days=7, rerank="full")
    assert actions(apply()) == [("change", "setting"), ("keep", "questions"), ("keep", "rule"), ("keep", "setting")]

    apply("# Nothing.", lift=True)
    assert kb.settings.differences() == {"synonyms": ["mfa = 2fa"], "question_log_days": 7}
    assert [(rule.query, rule.action) for rule in kb.rules()] == [("pricing", "hide")]
    assert [taught.page for taught in kb.questions()] == ["docs/export.md"] * 2


def test_a_restriction_by_hand_outlasts_an_unchanged_file(kb, repo, apply):
    text = '[[sources]]\nlocation = "docs"\ngroups = []\nexclude = []\n'
    apply(text)
    kb.index(repo / "docs", groups="staff", exclude="notes/")
    assert actions(apply(text)) == [("keep", "source")] * 2 and not public(kb)
    assert "docs/notes/launch.md" not in kb.page_ids()


def test_a_hide_rule_follows_its_page_through_a_rename(kb, repo, apply):
    apply()
    (repo / "docs/old.md").rename(repo / "docs/older.md")
    apply()
    assert apply().changes == [] and public(kb) == {"docs/plans.md", "docs/export.md"}


def test_a_checkout_in_a_new_place_keeps_its_restrictions(kb, repo, apply, tmp_path):
    apply()
    moved = repo.rename(tmp_path / "release") / "twofold.toml"
    assert "--moved" in kb.apply(moved, dry_run=True).pages.sync_errors["docs"]
    moved.write_text(FILE.replace('"notes/", ', ""))
    assert not kb.apply(moved, moved=True).pages.sync_errors
    assert public(kb) == {"docs/plans.md", "docs/export.md"} and actions(kb.apply(moved)) == [("keep", "source")]


def test_a_link_to_a_new_release_is_the_same_source(kb, repo, tmp_path):
    (repo / "twofold.toml").write_text(FILE)
    link = tmp_path / "current"
    link.symlink_to(repo)
    kb.apply(link / "twofold.toml")
    release = shutil.copytree(repo, tmp_path / "release")
    (release / "twofold.toml").write_text(FILE.replace('"notes/", ', ""))
    link.unlink()
    link.symlink_to(release)
    pages = kb.apply(link / "twofold.toml", prune=True).pages
    assert (pages.added, pages.removed, pages.sync_errors) == (0, 0, {})
    assert public(kb) == {"docs/plans.md", "docs/export.md"}
    assert actions(kb.apply(link / "twofold.toml")) == [("keep", "source")]


def test_nothing_is_pruned_while_a_source_fails(kb, repo, apply):
    apply(BARE)
    (repo / "empty").mkdir()
    only_docs = BARE.replace('[[sources]]\nlocation = "handbook"', "")
    assert ("keep", "source") in actions(apply(BARE.replace("handbook", "empty"), prune=True))
    assert "handbook/leave.md" in kb.page_ids() and apply(only_docs, prune=True).pages.removed == 1


def test_an_export_applies_with_no_difference_and_rebuilds_the_same(kb, repo, apply, tmp_path, embedder):
    apply()
    kb.index(repo / "docs/export.md", groups="customers", metadata={"tags": ["a", 'b"\n'], "of": {"x y": 1}})
    kb.add_rule('say "hi"', demote="docs/staff/*")
    kb.configure(min_cosine=0.3, keep_pages=["docs/a,b.md"])
    text = kb.export_config(repo)
    assert str(repo) not in text and apply(text).changes == [] and kb.export_config(repo) == text
    with twofold.open(tmp_path / "second", embedder=embedder) as second:
        second.apply(repo / "twofold.toml")
        assert public(second) == {"docs/plans.md"}
        assert tomllib.loads(second.export_config(repo)) == tomllib.loads(text)


SECRET = "hunter2hunter2"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('groups = ["staff"]', 'group = ["staff"]', "line 21: A source has no key 'group'. Did you mean groups?"),
        ('groups = ["staff"]', 'groups = ""', "line 21: groups takes a list"),
        ('groups = ["staff"]', "groups = true", "line 21: groups takes a list"),
        ('groups = ["staff"]', 'metadata.groups = "x"', "line 21: A source's metadata cannot restrict"),
        ('groups = ["staff"]', "max_pages = 0", "line 21: A crawl needs"),
        ('groups = ["staff"]', 'groups = ["staff"', "cannot be read as TOML"),
        ('["staff"]', "[“staff”]", "line 21, column 11., where it has a left double quotation mark"),
        pytest.param(FILE, "\n", "it is empty", id="empty"),
        ('location = "handbook"\n', "", "line 19: A source needs a location"),
        ('"handbook"', '"docs/"', "line 19: This source is declared twice"),
        ('"docs/staff"', '"docs/satff"', "line 10: .*satff does not exist"),
        ("[settings]", "[setings]", "line 3: The file has no key 'setings'. Did you mean settings?"),
        ("[settings]", "", "line [4-7]: .* goes below the line"),
        ("rerank =", "keep_page =", "line 5: There is no setting 'keep_page'. Did you mean keep_pages?"),
        ('"off"', '"of"', "line 5: rerank takes"),
        ("rerank =", "questions =", "line 5: questions goes at the top"),
        ("questions.jsonl", "twofold.toml", "line 1: .*line 1: this is not JSON"),
        ("hide =", "hidden =", "line 28: A rule has no key 'hidden'. Did you mean hide?"),
        ("hide =", "query =", "line 27: A rule takes one of"),
        ('"handbook"', f'"https://me:{SECRET}@127.0.0.1/"', "line 20: This URL holds a login"),
        ('"handbook"', f'"https://127.0.0.1/?api_key={SECRET}"', "line 20: This URL holds a login"),
        ('rerank = "off"', f'chat = "openai:m@http://me:a/{SECRET}@127.0.0.1"', "line 5: This URL holds a login"),
        ('groups = ["staff"]', f'headers.Authorization = "Bearer {SECRET}"', "line 21: The header Authorization"),
    ],
)
def test_a_mistake_is_refused_with_its_line_before_anything_changes(kb, apply, old, new, message):
    with pytest.raises(twofold.InvalidInput, match=message) as refused:
        apply(FILE.replace(old, new))
    assert SECRET not in str(refused.value)
    assert not kb.sources() and not kb.rules() and not kb.settings.differences()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_reads_the_same(kb, tmp_path, encoding):
    path = tmp_path / "twofold.toml"
    path.write_bytes('[settings]\r\nsynonyms = """\r\ncafé = crème\r\na = b\r\n"""\r\n'.encode(encoding))
    assert kb.apply(path).changes == [Change("add", "synonym", "café = crème"), Change("add", "synonym", "a = b")]


def test_a_site_keeps_its_limits_and_exports_only_the_name_of_its_token(kb, repo, apply, monkeypatch):
    tokens = set()

    class Site(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            tokens.add(self.headers["Authorization"])

    monkeypatch.setenv("TWOFOLD_SOURCE_TOKEN", SECRET)
    (repo / "index.html").write_text("<title>Help</title><h1>Help</h1><p>Reset your password from the sign-in page.")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Site, directory=repo)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        text = f'[[sources]]\nlocation = "http://127.0.0.1:{server.server_port}"\nrate = 500\n'
        private = 'groups = "staff"\nheaders = { Authorization = "Bearer $TWOFOLD_SOURCE_TOKEN" }\n'
        try:
            assert apply(text + private).pages.added == 1 and f"Bearer {SECRET}" in tokens
            exported = kb.export_config(repo)
            assert "$TWOFOLD_SOURCE_TOKEN" in exported and SECRET not in exported and apply(exported).changes == []
            assert actions(apply(text)) == [("change", "source"), ("keep", "source")]
            assert kb.sources()[0].options == {"groups": ["staff"], "rate": 500}
        finally:
            server.shutdown()
    assert apply(text).pages.sync_errors and len(kb.page_ids()) == 1
