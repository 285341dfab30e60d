import json
import logging
import re
import shlex
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from typing import NamedTuple

import pytest
from fakes import WordEmbedder

import twofold
from twofold.cli import main
from twofold.cli.searching import parse_filters
from twofold.settings import Settings
from twofold.stores.embedded.database import FILE_NAME

FILES = {
    "seats.md": "---\nteam: x\n---\n# Seats\n\n## Fix\n\nERR-4021: clear the cached seat count.",
    "card.md": "# Payment failed\n\nThe bank refused the charge.",
    "pay.md": "---\ngroups: hr\n---\n# Salaries\n\nSalaries by grade.",
}


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def pages(self):
        return [hit["page"] for hit in json.loads(self.out)["results"]]


@pytest.fixture
def run(tmp_path, write, embedder, monkeypatch, capsys):
    """Runs a command in this process, beside a docs folder. Every model's name gives a stand-in."""

    def load(name, revision=None, fail_fast=False):
        embedder.name = name
        return embedder

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["twofold", *arguments])
        monkeypatch.setattr(logging.getLogger("twofold"), "handlers", [])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Ran(stopped.value.code, *capsys.readouterr())

    write(FILES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.environ", {})
    monkeypatch.setattr("twofold.models.onnx.local.load_embedder", load)
    level = logging.getLogger("twofold").level
    yield run_command
    logging.getLogger("twofold").setLevel(level)


def assert_one_line(ran, words):
    assert (ran.code, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert ran.err.startswith("error: ") and words in ran.err


def test_search_in_goes_from_nothing_to_a_hit(run):
    ran = run("search", "ERR-4021", "--in", "docs", "--explain")
    assert ran.code == 0 and "3 added" in ran.err
    for shown in ("1. Seats › Fix", "docs/seats.md#fix", "keyword + vector, exact", "cached seat count", "cosine"):
        assert shown in ran.out
    assert f"literal 1.000  adds {Settings().literal_bonus:.3f}" in ran.out
    assert "A page holds the query's code." in ran.out and "unknown_names" in ran.out
    assert "It is above the next hit because it has the exact code" in ran.out and "Names that no page has" in ran.out
    assert run("search", "seat", "--in", "docs").err == ""


def test_search_in_sees_only_that_source(run, write):
    run("index", str(write({"a.md": "The bank is closed."}, "docs2")))
    assert run("search", "bank", "--in", "docs", "--mode", "keyword", "--json").pages == ["docs/card.md"]


def test_an_unknown_code_gets_no_confident_answer(run):
    ran = run("search", "ERR-9999", "--in", "docs")
    assert ran.code == 0 and "No confident answer." in ran.out and "No page mentions ERR-9999" in ran.out


def test_groups_and_filters_reach_the_search(run):
    run("index", "docs")
    assert "docs/pay.md" not in run("search", "salaries", "--json").pages
    assert run("search", "salaries", "--group", "hr", "--json").pages[0] == "docs/pay.md"
    assert run("search", "salaries", "--all-groups", "--json").pages[0] == "docs/pay.md"
    assert run("search", "bank", "--filter", "team=x", "--json").pages == ["docs/seats.md"]


def test_filters_give_values_ranges_and_prefixes():
    parsed = parse_filters(["a=1", "a = x=y", "n>=2", "n<5", "$page^=docs/"])
    assert parsed == {"a": ["1", "x=y"], "n": {"gte": "2", "lt": "5"}, "$page": {"prefix": "docs/"}}
    assert parse_filters(["v!=1", "v != 2", "v<9"]) == {"v": {"not": ["1", "2"], "lt": "9"}}


def test_context_prints_numbered_passages(run):
    out = run("context", "ERR-4021", "--in", "docs").out
    assert "[1]" in out and "clear the cached seat count" in out


def test_index_lists_the_pages_that_are_no_hits(run, write):
    write({"image.md": b"\0\1", "gone.md": "Sorry, page not found."})
    ran = run("index", "docs")
    assert ran.code == 0
    for shown in ("Withheld docs/image.md: it is binary", "Unlisted docs/gone.md", "4 added, 1 skipped"):
        assert shown in ran.out
    status = run("status").out
    assert "Unlisted docs/gone.md" in status and "Withheld docs/image.md" in status
    run("config", "keep_pages=docs/gone.md")
    assert "Unlisted" not in run("status").out


def test_index_fails_when_no_page_can_be_read(run, write):
    ran = run("index", str(write({"image.md": b"\0"}, "images")))
    assert ran.code == 1 and "No page could be read" in ran.err


def test_index_fails_when_a_chunk_is_not_embedded_and_the_next_run_mends_it(run, embedder):
    embedder.poison = "bank"
    assert run("index", "docs").code == 1
    assert "2 ok, 0 pending, 1 failed" in run("status").out
    embedder.poison = None
    assert "Embedded 1 chunk." in run("index", "docs").out


def test_ctrl_c_keeps_what_was_done_and_the_next_run_resumes(run, write, embedder, monkeypatch):
    def embed_one_batch(passages):
        if embedder.embedded:
            signal.raise_signal(signal.SIGINT)
        return WordEmbedder.embed(embedder, passages)

    write({f"{n}.md": f"Note {n}" for n in range(17)})
    monkeypatch.setattr("twofold.ingest.embedding.usable_cores", lambda: 1)
    embedder.embed = embed_one_batch
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    ran = run("index", "docs")
    signal.signal(signal.SIGINT, handler)
    assert ran.code == 130 and "resume" in ran.err
    del embedder.embed
    assert "20 unchanged. Embedded 4 chunks." in run("index", "docs").out


def test_every_command_prints_json(run):
    def printed(*arguments):
        return json.loads(run(*arguments, "--json").out)

    assert printed("index", "docs")["added"] == 3
    assert printed("search", "bank")["query"] == "bank"
    assert "ERR-4021" in printed("context", "ERR-4021")["text"]
    assert printed("config", "hide-junk=false")["hide_junk"] is False
    assert printed("config", "hide_junk=")["hide_junk"] is True
    assert printed("reembed", "--embedder", "other")["embedded"] == 3
    assert printed("delete", "docs/card.md") == {"deleted": 1}
    assert printed("status")["pages"] == 2
    assert printed("drop", "--yes") == {"dropped": "default"}
    assert run("status").code == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["search", " "], "query is empty"),
        (["search", "a", "--kb", "typo"], "--kb: default"),
        (["search", "a", "--store", "typo"], "--store"),
        (["search", "a", "--embedder", "other"], "twofold reembed"),
        (["search", "a", "--filter", "team"], "KEY=VALUE"),
        (["index", "typo"], "does not exist"),
        (["index", "docs", "--group", "hr", "--public"], "one of them"),
        (["config", "typo=1"], "typo"),
        (["delete", "docs/card.md", "docs/typo.md"], "nothing was deleted"),
        (["drop"], "--yes"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(run, arguments, words):
    run("index", "docs")
    before = run("status")
    assert_one_line(run(*arguments), words)
    assert run("status") == before


@pytest.mark.parametrize(
    "command",
    [
        "status",
        "config",
        "config typo=1",
        "search a",
        "search a --in docs -n 0",
        "search a --in docs --preset typo",
        "context a --in docs --max-tokens 0",
    ],
)
def test_reading_and_mistakes_create_no_store(run, tmp_path, command):
    assert run(*command.split()).code == 1
    assert not (tmp_path / ".twofold").exists()


def test_a_store_of_a_newer_format_asks_for_an_upgrade(run, tmp_path):
    run("index", "docs")
    with closing(sqlite3.connect(tmp_path / ".twofold" / FILE_NAME)) as db:
        db.execute("PRAGMA user_version = 999")
    assert_one_line(run("search", "bank"), "Upgrade")


def test_escape_sequences_and_markup_in_pages_stay_text(run, write):
    text = "[red]quokka[/blink] :smile: \x1b]0;title\x07 \x9b2J \u202e"
    write({"a.md": f"# {text}\n\n{text}", "\x1b[2J[bold].md": b"\0"})
    for command in ("search", "context"):
        ran = run(command, "quokka", "--in", "docs")
        assert "[red]quokka[/blink] :smile:" in ran.out and "[bold].md" in ran.err
        assert not set("\x1b\x07\x9b\u202e") & set(ran.out + ran.err)


def test_the_default_model_finds_a_paraphrase(write, tmp_path):
    command = [sys.executable, "-m", "twofold", "search", "my card got declined", "--in", write(FILES), "--json"]
    done = subprocess.run([*command, "--store", tmp_path / "store"], capture_output=True, text=True, check=True)
    assert Ran(0, done.stdout, done.stderr).pages[0] == "docs/card.md"


def test_a_model_that_cannot_be_downloaded_gets_one_line(write, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    command = [sys.executable, "-m", "twofold", "index", write(FILES), "--embedder", "nobody/no-model"]
    done = subprocess.run([*command, "--store", tmp_path / "store"], capture_output=True, text=True)
    assert_one_line(Ran(done.returncode, done.stdout, done.stderr), "nobody/no-model")


def test_sync_names_a_source_that_failed_and_exits_with_1(run, write, tmp_path):
    run("config", "language=en")
    assert_one_line(run("sync"), "no source")
    run("index", "docs", str(write({"a.md": "# Kiln\n\nIt is hot."}, "more")))
    assert run("sync").code == 0
    (tmp_path / "docs").rename(tmp_path / "gone")
    ran = run("sync", "--json")
    assert (ran.code, list(json.loads(ran.out)["sync_errors"]), json.loads(ran.out)["unchanged"]) == (1, ["docs"], 1)
    assert "Sync failed docs" in run("status").out


def test_strict_status_fails_until_the_source_is_removed_and_no_page_is_withheld(run, write, tmp_path):
    run("config", "language=en")
    more = write({"a.md": "# Kiln\n\nIt is hot."}, "more")
    run("index", "docs", str(more), "--exclude=old/")
    ran = run("status", "--strict")
    assert (ran.code, "--exclude old/" in ran.out, "UTC (just now)" in ran.out) == (0, True, True)
    (tmp_path / "docs").rename(tmp_path / "gone")
    run("index", "docs")
    ran = run("status", "--strict", "--json")
    assert (run("status").code, ran.code, list(json.loads(ran.out)["sync_errors"])) == (0, 1, ["docs"])
    assert_one_line(run("sources", "remove", "doc"), "docs, more")
    assert run("sources", "remove", "docs").code == run("status", "--strict").code == 0
    assert [source["name"] for source in json.loads(run("sources", "list", "--json").out)["sources"]] == ["more"]
    run("index", str(write({"b.md": "---\ngroups: {\n---\n# Pay"}, "more")))
    ran = run("status", "--strict")
    assert (ran.code, "1 page is withheld" in ran.err) == (1, True)


def test_stats_are_shown_plotted_and_exported(run, tmp_path):
    run("index", "docs")
    assert_one_line(run("stats"), "analytics_days")
    run("config", "analytics_days=400")
    for question in ["seat count", "seat count", "=cmd \x1b[2J ERR-9999"]:
        run("search", question)
    shown = run("stats", "--days", "400").out
    assert "seat count" in shown and "█" in shown and "\x1b" not in shown
    assert max(map(len, shown.splitlines())) <= 80
    [top] = json.loads(run("stats", "--json", "-n", "1").out)["top"]
    assert (top["question"], top["count"], top["clicks"], top["channels"]) == ("seat count", 2, 0, {"box": 2})
    assert run("stats", "--csv", "all.csv", "--labels", "labels.csv").out == "Wrote 2 questions and 0 labels.\n"
    rows = (tmp_path / "all.csv").read_text(encoding="utf-8-sig").splitlines()
    assert rows[1:] == ['"seat count",2,0,0,2,0,0,0,0,""', '"\'=cmd [2J ERR-9999",1,1,0,1,0,0,0,0,""']
    assert_one_line(run("stats", "--csv", "all.csv"), "--force")


def test_stats_show_the_channels_and_the_answers_that_did_not_help(run, tmp_path, embedder):
    with twofold.open(tmp_path / "counted", embedder=embedder) as base:
        base.configure(analytics_days=1, language="en")
        base.add(twofold.Page("@seats[red]", "# Seats\n\nSeats are counted monthly."))
        base.search("seats")
        base.context("seats")
        base.feedback("seats", True)
        base.feedback("=1+1 [bold]", False, pages=["@seats[red]"])
    shown = " ".join(run("stats", "--store", "counted").out.split())
    assert "Helpful 1 (50%) of 2 rated answers" in shown and "Agents 1 0 (0%)" in shown
    assert "asked box agents clicks 2 1 1 0 seats" in shown and "1 0 =1+1 [bold] cited @seats[red]" in shown
    run("stats", "--store", "counted", "--csv", "all.csv")
    rows = (tmp_path / "all.csv").read_text(encoding="utf-8-sig").splitlines()
    assert rows[1:] == ['"seats",2,0,0,1,0,1,1,0,""', '"\'=1+1 [bold]",0,0,0,0,0,0,0,1,"\'@seats[red]"']


def test_many_pages_with_one_reason_push_no_other_off_the_list(run, write):
    drafts = {f"a{number:02}.md": "---\ndraft: true\n---\nNot yet." for number in range(25)}
    write(drafts | {"z.md": "---\nprivate: true\n---\nNot ever."})
    report = run("index", "docs").out
    assert "docs/z.md" in report
    assert "and 6 more" in report
    assert run("status").out.count("Unpublished docs/") == 26


def test_teaching_a_page_that_is_no_hit_warns(run, tmp_path):
    (tmp_path / "docs/thanks.md").write_text("---\nsearch: false\n---\n# Thanks\n\nYour apron is on its way.")
    run("index", "docs")
    assert "search: false" in run("questions", "add", "docs/thanks.md", "where is my apron").err
    ran = run("questions", "add", "docs/card.md", "why no money")
    assert (ran.out, ran.err) == ("Added 1 question to docs/card.md.\n", "")


def test_only_the_first_index_says_that_it_created_a_store(run):
    assert ["Created a new store" in run("index", "docs").err for _ in range(2)] == [True, False]


def test_questions_are_taught_exported_imported_and_deleted(run, tmp_path):
    run("index", "docs")
    assert_one_line(run("questions", "add", "card.md", "why no money"), "Did you mean docs/card.md?")
    assert_one_line(run("questions", "add", "docs/card.md", "why", "no", "money"), "quotes")
    assert run("questions", "add", "docs/card.md", "why no money\x9b2J").code == 0
    exported = run("questions", "export").out
    assert exported == '{"page": "docs/card.md", "by": "person", "questions": ["why no money\\u009b2J"]}\n'
    assert "Deleted 1 question" in run("questions", "delete", "docs/card.md").out
    assert_one_line(run("questions", "delete", "docs/card.md", "never asked"), "no such question")
    (tmp_path / "q.jsonl").write_text(exported + '{"page": "seats.md", "questions": ["lost"]}\n')
    ran = run("questions", "import", "q.jsonl")
    assert (ran.code, "1 question added" in ran.out, "seats.md" in ran.err) == (0, True, True)
    (tmp_path / "docs/card.md").unlink()
    assert "questions taught to it" in "".join(run("index", "docs")[1:])
    for shown in (run("status").out, run("questions", "list").out):
        assert "docs/card.md  The page is missing" in shown and "why no money 2J" in shown


def test_synonyms_are_added_one_at_a_time_and_never_lost_in_silence(run):
    run("config", "language=en")
    run("synonyms", "add", "bill = invoice")
    run("synonyms", "add", "2fa = mfa")
    assert run("synonyms", "list").out == "bill = invoice\n2fa = mfa\n"
    replaced = run("config", "synonyms=mfa = 2fa")
    assert "bill = invoice" in replaced.err and "mfa" not in replaced.err
    assert run("synonyms", "delete", "2fa = mfa").code == 0
    assert_one_line(run("synonyms", "delete", "2fa = mfa"), "no synonym")


def test_apply_and_config_export(run, tmp_path):
    assert_one_line(run("apply"), "There is no twofold.toml")
    file = tmp_path / "twofold.toml"
    file.write_text('[settings]\nrrf_k = 40\n[[sources]]\nlocation = "docs"\n')
    assert "add     source docs" in run("apply", "--dry-run").out
    assert not (tmp_path / ".twofold").exists()
    assert json.loads(run("apply", "--json").out)["pages"]["added"] == 3
    file.write_text(run("config", "--export").out)
    assert run("apply").out.startswith("The configuration matches the file.")
    (tmp_path / "docs").rename(tmp_path / "elsewhere")
    failed = run("apply")
    assert failed.code == 1 and "Could not sync docs" in failed.err


def test_config_shows_the_common_settings_and_the_changed_ones(run):
    run("config", "rrf_k=40")
    shown = run("config").out
    assert "keep_pages" in shown and "rrf_k" in shown and "blend_knn" not in shown
    assert "blend_knn" in run("config", "--all").out


@pytest.mark.parametrize("command", ["index", "search", "serve", "eval", "questions add"])
def test_help_shows_no_python_types(run, command):
    shown = run(*command.split(), "--help").out
    assert "--store STORE" in shown
    assert not re.search(r"<[a-z][^>\n]*>", shown)


def test_a_source_shows_its_options_as_they_are_typed(run):
    options = "--group hr --group staff --exclude 'old files/' --meta team=x --meta team=y --ignore-noindex"
    run("index", "docs", *shlex.split(options))
    assert f"Options       {options}\n" in run("sources", "list").out


def test_explain_lists_only_the_features_that_count(run):
    shown = run("search", "the bank refused it", "--in", "docs", "--explain").out
    under_confidence = shown.partition("Confidence ")[2].partition("\n\n")[0].splitlines()[1:]
    assert under_confidence
    assert all(" adds " in line for line in under_confidence)


@pytest.mark.parametrize("command", [("search", "salaries"), ("ask", "salaries"), ("facets",), ("keys", "create")])
def test_a_group_that_no_page_has_is_pointed_out(run, command):
    run("index", "docs")
    mistyped = run(*command, "--group", "HR", "--json")
    assert mistyped.err == "Warning --group HR: no page has this group. Groups that pages have: hr.\n"
    assert json.loads(mistyped.out)
    assert run(*command, "--group", "hr", "--json").err == ""
