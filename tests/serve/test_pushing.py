"""A push gives what a local run gives. Each is made from a fresh checkout, in another place."""

import gc
import io
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from itertools import count

import httpx
import pytest
from fakes import WordEmbedder
from sample_sites import NAMES, write_site
from serve.conftest import serving
from typer.testing import CliRunner

import twofold
from twofold import ALL, Forbidden, InvalidInput, Page, SourceError, TwofoldError
from twofold.client import Client
from twofold.client.pushing import Pusher
from twofold.ingest.findings import Skipped, SourcePage
from twofold.ingest.indexer import Indexer
from twofold.ingest.push_format import Manifest, PushedFolder
from twofold.ingest.sources.folder.pushing import FolderPush
from twofold.records import PageState, Standing
from twofold.serve.limits import Limits


def prose(topic):
    return f"# {topic.title()}\n\n" + " ".join(f"The {topic}{n} needs a {topic}{n + 50} today." for n in range(20))


def for_groups(groups, text):
    return f"---\ngroups: [{groups}]\n---\n{text}"


DOCS = {"kettles.md": prose("kettle"), "ovens.md": prose("oven"), "hr/pay.md": prose("salary")}


class Team:
    """A server, a local knowledge base to compare it with, and the folder `docs` that both are given."""

    def __init__(self, served, local, folder):
        self.served, self.local, self.docs = served, local, folder / "docs"
        self.remote = twofold.open(served.store)
        self.client = self.connect(groups=None)
        self._numbers = count()

    def connect(self, **rights):
        return twofold.connect(self.served.url, self.served.key(write=True, **rights))

    def checkout(self):
        return shutil.copytree(
            self.docs, self.docs.parent / f"job-{next(self._numbers)}/docs", copy_function=shutil.copy
        )

    def push(self, part="", client=None, **options):
        return (client or self.client).index(self.checkout() / part, **options)

    def both(self, part="", **options):
        """Index locally and push, and check that the reports and the stored pages are the same."""
        checkout = self.checkout()
        local, pushed = self.local.index(self.docs / part, **options), self.client.index(checkout / part, **options)
        assert json.loads(json.dumps(asdict(pushed)).replace(str(checkout), str(self.docs))) == asdict(local)
        assert contents(self.remote) == contents(self.local)
        return pushed

    def public_ids(self):
        return {page for page in self.remote.page_ids() if self.remote.page(page, groups=None)}


def contents(base):
    pages = {page: (base.page(page, groups=ALL), base.page_entry(page)) for page in base.page_ids()}
    return pages, base.status().not_listed, [(source.counts, source.options) for source in base.sources()]


@pytest.fixture
def team(tmp_path, kb, monkeypatch):
    """Its server takes only small bodies, so that most uploads have several parts."""
    monkeypatch.setattr(twofold, "open", partial(twofold.open, embedder=WordEmbedder()))
    with twofold.open(tmp_path / "server") as base:
        base.configure(language="en")
    with serving(tmp_path / "server", limits=Limits(rate=1e6, max_body=1500), root_path="/search") as served:
        served.url += "/search"
        team = Team(served, kb, tmp_path)
        with team.remote, team.client:
            yield team


@pytest.fixture
def uploads(monkeypatch):
    """The ids of the pages whose text each push has sent."""
    sent, entries = [], FolderPush._entries

    def noting(push):
        found = list(entries(push))
        sent.append([entry.page.id for entry in found if isinstance(entry, SourcePage) and entry.page.text])
        return found

    monkeypatch.setattr(FolderPush, "_entries", noting)
    return sent


def test_the_sample_sites_give_the_same_pages_and_report_and_are_sent_once(team, uploads):
    for name in NAMES:
        write_site(name, team.docs / name)
    for name in NAMES:
        assert team.both(name, base_url="https://example.com/help/").added
    for name in NAMES:
        uploads.clear()
        report = team.both(name)
        assert report.unchanged and not report.added + report.updated
        # Only a page whose date is yet to come, or that is withheld, is read in every run.
        assert set(uploads[0]) <= {page.page for page in team.remote.status().not_listed}


def test_add_edit_restrict_delete_and_failure(team, write, uploads):
    rows = "id,title,body\n1,Refunds,We refund within a week.\n2,Returns,Send it back by post.\n"
    write(DOCS | {"faq.csv": rows, "next.md": f"---\ndraft: true\n---\n{prose('plan')}", "deck.pptx": "x"})
    write({"broken.pdf": b"%PDF-1.4 cut", "old/notes.md": prose("note")})
    assert team.both(base_url="/help/", exclude="old/**", metadata={"product": "hub"}).added == 5
    assert "docs/next.md" not in uploads[-1]

    write({"ovens.md": prose("stove"), "faq.csv": rows.replace("a week", "a day")})
    assert team.both().updated == 2
    assert uploads[-1] == ["docs/faq.csv/1", "docs/ovens.md"]
    assert team.client.search("stove3").results[0].url.startswith("/help/ovens")

    team.both("hr", groups="hr")
    write({"kettles.md": for_groups("staff", prose("kettle")), "hr/new.md": prose("bonus"), "copy.md": prose("salary")})
    assert "hr/pay.md" in team.both().skipped["docs/copy.md"]
    assert team.public_ids() == {"docs/ovens.md", "docs/faq.csv/1", "docs/faq.csv/2"}
    assert "still for hr" in team.both(groups=[]).warnings["docs/hr"]

    write({"ovens.md": "---\ngroups: [staff\n---\nText", "faq.csv": "id,title,body\n"})
    (team.docs / "copy.md").unlink()
    assert team.both().removed == 1
    assert "docs/ovens.md" not in team.public_ids()


def test_restrictions_exclusions_and_questions_follow_a_rename(team, write):
    write(DOCS | {"old/notes.md": prose("note"), "board.md": for_groups("board", prose("merger"))})
    write({"todo.md": prose("chore")})
    team.both(exclude=["old/**", "todo.md"])
    team.both("hr", groups="hr")
    for base in (team.local, team.remote):
        base.add_questions("docs/ovens.md", "how do I bake?")
    for old, new in {"hr": "people", "old": "archive", "ovens.md": "baking.md", "todo.md": "tasks.md"}.items():
        (team.docs / old).rename(team.docs / new)
    (team.docs / "board.md").unlink()
    write({"people/new.md": prose("bonus"), "news.md": prose("merger")})
    team.both()
    assert team.public_ids() == {"docs/kettles.md", "docs/baking.md"}
    assert [question.page for question in team.remote.questions()] == ["docs/baking.md"]
    team.both("news.md", groups=[])
    assert "docs/news.md" in team.public_ids()


def test_a_folder_that_was_restricted_as_a_source_of_its_own_stays_so_in_its_parent(team, write):
    write(DOCS)
    team.push("hr", groups="hr")
    write({"hr/new.md": prose("bonus")})
    team.push()
    assert team.public_ids() == {"docs/kettles.md", "docs/ovens.md"}


def test_a_subfolder_with_the_name_of_its_source_is_a_part_of_it(team, write):
    write(DOCS | {"api/docs/calls.md": prose("call")})
    team.both()
    assert team.both("api/docs", groups="staff").removed == 0


def test_a_push_may_delete_one_file_and_edit_all_the_others(team, write):
    write(DOCS)
    team.push()
    (team.docs / "ovens.md").unlink()
    write({name: f"{text}\n\nRevised." for name, text in DOCS.items() if name != "ovens.md"})
    report = team.push()
    assert (report.updated, report.removed) == (2, 1)


def test_another_folder_of_the_same_name_replaces_a_source_only_if_asked(team, write, tmp_path):
    write(DOCS)
    team.push()
    first_pages = team.public_ids()
    other = tmp_path / "other-repository/docs"
    other.mkdir(parents=True)
    (other / "kettles.md").write_text(prose("teapot"))
    (other / "fridges.md").write_text(prose("fridge"))

    with pytest.raises(SourceError, match=r"once with --moved. If .* its own name with --name"):
        team.client.index(other)
    assert team.public_ids() == first_pages
    assert team.client.index(other, name="other").added == 2
    for file in ("kettles.md", "ovens.md"):
        (team.docs / file).rename(team.docs / f"our-{file}")
    assert team.push().added == 2

    team.client.index(other, moved=True)
    assert team.public_ids().isdisjoint({"docs/our-ovens.md", "docs/hr/pay.md"})
    assert team.client.index(other).unchanged == 2


def test_a_dry_run_shows_the_same_and_writes_nothing(team, write):
    write(DOCS)
    team.both()
    write({"ovens.md": prose("stove"), "new.md": prose("grill")})
    assert {verdict.verdict for verdict in team.both(dry_run=True).verdicts} == {"added", "updated", "unchanged"}
    assert team.remote.page("docs/new.md") is None


def test_an_empty_or_missing_folder_deletes_nothing_without_prune(team, write):
    write(DOCS)
    team.push(groups="staff")
    shutil.rmtree(team.docs)
    with pytest.raises(SourceError, match=r"does not exist\. Nothing was deleted"):
        team.client.index(team.docs)
    team.docs.mkdir()
    with pytest.raises(SourceError, match=r"has no pages\. Nothing was deleted"):
        team.push()
    assert team.push(prune=True).removed == 3
    team.docs.rmdir()
    team.client.index(team.docs, prune=True)
    assert team.remote.sources() == []


def test_sync_skips_it_and_a_removed_source_keeps_its_groups(team, write):
    write(DOCS)
    team.push(groups="staff")
    [before] = team.remote.sources()
    assert (before.kind, before.locations, before.error) == ("pushed", [], "") and before.last_success
    assert team.remote.sync() == twofold.IndexReport()
    assert team.remote.sources() == [before]
    with pytest.raises(SourceError, match="pushed from another machine"):
        team.remote.index(team.docs)
    assert (team.remote.remove_source("docs"), team.remote.sources()) == (3, [])
    write({"new.md": prose("grill")})
    assert (team.push().added, team.public_ids()) == (4, set())


@pytest.mark.parametrize("is_pushed_first", [False, True])
def test_a_folder_keeps_its_restrictions_when_it_switches_between_being_read_and_pushed(team, write, is_pushed_first):
    def read(part="", **options):
        return team.remote.index(team.docs / part, **options)

    first, second = (team.push, read) if is_pushed_first else (read, team.push)
    write(DOCS | {"old/gone.md": prose("toaster"), "help/notes/a.md": prose("mixer"), "help/b.md": prose("blender")})
    first(exclude="old/")
    first("hr", groups="hr")
    first("help", exclude="notes/")
    team.remote.remove_source("docs")
    write({"hr/bonus.md": prose("bonus")})
    second()
    assert team.public_ids() == {"docs/kettles.md", "docs/ovens.md", "docs/help/b.md"}
    assert list(team.remote.page("docs/hr/bonus.md", groups="hr").groups) == ["hr"]


def test_a_push_that_fails_on_the_client_fails_its_source_until_one_succeeds(team, write, tmp_path):
    def error_after(location, **options):
        with pytest.raises(SourceError):
            team.client.index(location, **options)
        return team.remote.sources()[0].error

    write(DOCS)
    team.push(groups="staff")
    missing = tmp_path / "job/docs"
    assert error_after(missing, dry_run=True) == error_after(team.docs / "no-such-part") == ""
    stranger = team.served.client(write=True)
    assert stranger.post("/api/kb/default/push/failure", json={"source": "docs", "error": "x"}).status_code == 403
    assert "does not exist" in error_after(missing)
    team.push()
    assert team.remote.sources()[0].error == ""


def test_an_interrupted_push_resumes(team, write, uploads, monkeypatch):
    write({f"{number}.md": prose(f"tool{number}x") for number in range(12)})
    offsets, ask, put = [], Client._ask, Indexer._put

    def hanging_up_once(client, method, path, read, body=None, **more):
        if path.endswith("/parts") and len(body["data"]) < 1400:
            offsets.append(body["offset"])
            if len(offsets) == 4:
                raise TwofoldError("The network is down.")
        return ask(client, method, path, read, body, **more)

    def failing_at_the_second_batch(indexer, batch, prepared):
        if indexer.report.added:
            raise twofold.StoreError("The disk is full.")
        return put(indexer, batch, prepared)

    monkeypatch.setattr(Client, "_ask", hanging_up_once)
    monkeypatch.setattr("twofold.ingest.indexer._PAGES_A_BATCH", 5)
    with pytest.raises(TwofoldError, match="network"):
        team.push()
    assert team.remote.page_ids() == []
    with monkeypatch.context() as patch, pytest.raises(TwofoldError, match="Its log says why"):
        patch.setattr(Indexer, "_put", failing_at_the_second_batch)
        team.push()
    assert offsets[4:6] == [0, offsets[3]]
    assert team.remote.sources()[0].error == "The disk is full."
    report = team.push()
    assert (report.unchanged, report.added, len(uploads[-1]), team.remote.sources()[0].error) == (5, 7, 7, "")
    assert not [name for name in team.remote._store.records() if "upload" in name or "pushing" in name]


def test_a_part_that_was_sent_is_freed_at_once(team):
    gc.collect()
    gc.disable()
    try:
        pusher = Pusher(partial(team.client._ask, root="/api/kb/default"), None, None)
        pusher._upload(io.BytesIO(b"x" * 500), {"source": "docs", "upload": "0" * 64})
        assert not [held for held in gc.get_objects() if type(held) is httpx.Request and "/parts" in held.url.path]
    finally:
        gc.enable()


def test_a_push_that_another_overtakes_keeps_its_restriction(team, write, monkeypatch):
    write(DOCS)
    team.push()
    apply, others = Pusher._apply, [partial(team.push, "hr", groups="hr")]

    def overtaken_once(pusher, body):
        if others:
            others.pop()()
        return apply(pusher, body)

    monkeypatch.setattr(Pusher, "_apply", overtaken_once)
    write({"hr/new.md": prose("bonus"), "new.md": prose("grill")})
    assert team.push().added == 1
    assert team.public_ids() == {"docs/kettles.md", "docs/ovens.md", "docs/new.md"}


def test_pushes_at_once_lose_nothing(team, write, monkeypatch):
    monkeypatch.setattr("twofold.serve.push_routes._SECONDS_BETWEEN_EVENTS", 0.001)  # So each reply is a stream.
    write(DOCS)
    team.push()
    write({f"part{number}/page.md": prose(f"tool{number}x") for number in range(4)})
    checkout = team.checkout()
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda n: team.client.index(checkout / f"part{n}", groups=f"team{n}"), range(4)))
    assert [report.added for report in reports] == [1] * 4
    assert team.push().unchanged == 7
    assert team.public_ids() == {f"docs/{file}" for file in DOCS}


def test_a_key_changes_and_learns_only_what_its_groups_may_see(team, write):
    team.remote.add(Page("secret-plan", prose("merger"), groups=["board"]))
    write(DOCS)
    with team.connect(groups=["hr"]) as client:
        team.push(client=client)
        write({"copy.md": prose("merger"), "ovens.md": for_groups("legal", prose("oven"))})
        for dry_run in (True, False):
            report = team.push(client=client, dry_run=dry_run)
            assert set(report.skipped) == {"docs/copy.md", "docs/ovens.md"}
            assert "board" not in str(report) and "secret-plan" not in str(report)
        team.push("copy.md", client, groups=[])
        assert team.public_ids() == {"docs/kettles.md", "docs/hr/pay.md"}
        with pytest.raises(Forbidden):
            team.push("hr", client, groups="board")
        team.push("hr", groups="board")
        before = contents(team.remote)
        with pytest.raises(Forbidden, match="group that this key lacks"):
            team.push(client=client, groups=[])
        assert contents(team.remote) == before
    assert team.served.client(write=True).get("/api/kb/default/push").json() == {"sources": {}}
    with twofold.connect(team.served.url, team.served.key(groups=None)) as reader, pytest.raises(Forbidden):
        team.push(client=reader)


def test_the_server_trusts_no_upload(team, write, monkeypatch):
    team.remote.index(write({"a.md": prose("grill")}, "local"))
    with pytest.raises(InvalidInput, match="reads the source 'local' itself"):
        team.client.index(write(DOCS), name="local")
    team.push(groups="staff")
    before = contents(team.remote)

    def send(*entries, place="docs"):
        def written_by_hand(push):
            return [*entries, Manifest(push._state.revision, place, PushedFolder())]

        monkeypatch.setattr(FolderPush, "_entries", written_by_hand)
        return team.push()

    other = SourcePage(Page("local/a.md", "Replaced."), "digest")
    for refused in (partial(send, other), partial(send, other, place="local"), send, partial(send, ["no finding"])):
        with pytest.raises(InvalidInput):
            refused()
        assert contents(team.remote) == before
    withholding = Skipped("docs/x.md", Standing(PageState.WITHHELD, "it is broken"), withhold=["local/a.md"])
    send(SourcePage(Page("docs/new.md", prose("bonus")), "digest"), withholding)
    assert team.public_ids() == {"local/a.md"}
    assert team.remote.page("docs/new.md", groups=ALL).groups == ["staff"]


def test_the_command_needs_only_a_key_and_makes_no_store(team, write, monkeypatch):
    from twofold.cli import app

    monkeypatch.chdir(write(DOCS).parent)
    command = ["index", "docs", "--server", team.served.url, "--kb", "fresh", "--json"]
    assert "TWOFOLD_KEY" in str(CliRunner().invoke(app, command).exception)
    monkeypatch.setenv("TWOFOLD_KEY", team.served.key(kbs=None, write=True))
    assert json.loads(CliRunner().invoke(app, command).stdout)["added"] == 3
    assert not (team.docs.parent / ".twofold").exists()
