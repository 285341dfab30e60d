"""How a page gets, keeps and loses its questions."""

import json

import numpy as np
import pytest
from fakes import WordEmbedder

import twofold
from twofold import InvalidInput, ModelError, NotFound, Page
from twofold.models.remote.breaker import Unavailable

PAYING = "## Paying\n\n" + " ".join(f"Invoices number {n} are paid by card or transfer." for n in range(12))
LEAVING = "## Leaving\n\n" + " ".join(f"Closing account {n} deletes the vault forever." for n in range(12))
ACCOUNT = f"# Account\n\n{PAYING}\n\n{LEAVING}\n"
THEMES = "# Themes\n\nPick a dark or a light theme under appearance, and it applies on every device at once.\n"
VAULT = "what happens to my vault"


class Asked(WordEmbedder):
    """Notes which questions it embeds."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.questions, self.is_down = [], False

    def embed_query(self, query):
        if self.is_down:
            raise Unavailable("no answer")
        self.questions.append(query)
        return super().embed_query(query)


@pytest.fixture
def embedder():
    return Asked()


@pytest.fixture
def docs(kb, write):
    kb.configure(chunk_tokens=128)
    folder = write({"account.md": ACCOUNT, "themes.md": THEMES})
    kb.index(folder)
    return folder


def hung(kb, page):
    """Each question that a search can find, with its chunk's section."""
    [whole] = kb._store.whole_pages(kb._store.generation(), [page])
    return {
        question.text: chunk.chunk.sections[-1].section.split(" > ")[-1]
        for chunk in whole.chunks
        for question in chunk.questions
        if question.vector is not None
    }


def listed(kb, **options):
    return [(question.page, question.question, question.by) for question in kb.questions(**options)]


def lines(tmp_path, *records):
    path = tmp_path / "questions.jsonl"
    path.write_text("".join(f"{record if isinstance(record, str) else json.dumps(record)}\n" for record in records))
    return path


def test_a_question_is_embedded_as_a_query_and_placed_on_the_nearest_chunk(kb, docs, embedder):
    kb.add_questions("docs/account.md", [VAULT, "  are invoices   paid by card "])
    assert hung(kb, "docs/account.md") == {VAULT: "Leaving", "are invoices paid by card": "Paying"}
    [whole] = kb._store.whole_pages(kb._store.generation(), ["docs/account.md"])
    [vector] = [question.vector for chunk in whole.chunks for question in chunk.questions if question.text == VAULT]
    assert np.dot(vector, embedder.embed_query(VAULT)) == pytest.approx(1, abs=1e-3)
    assert all(VAULT not in hit.text for hit in kb.search(VAULT).results)


def test_a_question_stays_with_its_section_through_edits_and_is_embedded_once(kb, docs, write, embedder):
    kb.add_questions("docs/account.md", VAULT)
    write({"account.md": ACCOUNT.replace("vault", "data").replace("Invoices", "Vault invoices")})
    kb.index(docs)
    kb.add_questions("docs/account.md", VAULT)
    assert hung(kb, "docs/account.md") == {VAULT: "Leaving"}
    assert embedder.questions.count(VAULT) == 1


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("questions:\n  - vault gone?\n  - card accepted?", ["vault gone?", "card accepted?"]),
        ("Questions: Is it gone, or kept?", ["Is it gone, or kept?"]),
        ("questions: |\n  vault gone?\n  Vault gone\n  card accepted?", ["vault gone?", "card accepted?"]),
        ("questions:\n  - Error 5: what now?", ["Error 5: what now?"]),
        ("questions:\n  - q: Why?\n    a: Because.", []),
        ("questions:\n  - Error: disk full\n  - it says error: 404", ["Error: disk full", "it says error: 404"]),
        ("questions:\n  - 404\n  - page missing", ["404", "page missing"]),
        ("questions:\n  - it's gone\n  - It\u2019s gone\uff1f", ["it's gone"]),
        ("questions:\n  - url: /faq", []),
        ("questions: [12, 15]", []),
        ("questions: 12", []),
    ],
)
def test_an_author_gives_questions_in_front_matter(kb, write, field, expected):
    kb.index(write({"account.md": f"---\n{field}\n---\n{ACCOUNT}"}))
    assert listed(kb) == [("docs/account.md", question, "author") for question in expected]
    assert set(hung(kb, "docs/account.md")) == set(expected)


def test_an_authors_question_is_placed_by_its_words_and_deleted_only_in_the_page(kb, docs, write):
    kb.index(write({"account.md": f"---\nquestions: [{VAULT}]\n---\n{ACCOUNT}"}))
    kb.add_questions("docs/account.md", "can I pay later")
    with pytest.raises(InvalidInput, match=r"front matter or metadata of docs/account\.md"):
        kb.delete_questions("docs/account.md", ["can I pay later", VAULT])
    assert kb.delete_questions("docs/account.md") == 1
    assert hung(kb, "docs/account.md") == {VAULT: "Leaving"}
    kb.index(write({"account.md": ACCOUNT}))
    assert hung(kb, "docs/account.md") == {}


def test_questions_are_stored_while_the_embedder_is_down_and_embedded_by_the_next_run(kb, docs, embedder):
    embedder.is_down = True
    kb.add_questions("docs/account.md", VAULT)
    assert (listed(kb), hung(kb, "docs/account.md")) == ([("docs/account.md", VAULT, "person")], {})
    embedder.is_down = False
    kb.index(docs)
    assert hung(kb, "docs/account.md") == {VAULT: "Leaving"}


def test_a_rebuild_switches_only_once_the_questions_are_embedded(kb, docs):
    kb.add_questions("docs/account.md", VAULT)
    other = Asked(name="other")
    other.is_down = True
    with pytest.raises(ModelError, match="unchanged"):
        kb.reembed(other)
    other.is_down = False
    kb.reembed(other)
    kb.configure(chunk_tokens=120)
    kb.reembed()
    assert (hung(kb, "docs/account.md"), other.questions.count(VAULT)) == ({VAULT: "Leaving"}, 1)


def test_a_models_questions_are_outdated_while_the_text_is_another(kb, docs, write):
    kb.add_questions("docs/themes.md", "my eyes hurt", by="model")
    kb.add_questions("docs/themes.md", "too bright")
    for text, expected in ((f"{THEMES}More.", True), (f"---\ntags: [a]\n---\n{THEMES}", False), (THEMES * 2, True)):
        kb.index(write({"themes.md": text}))
        assert [question.outdated for question in kb.questions()] == [expected, False]
    kb.add_questions("docs/themes.md", "my eyes hurt", by="model")
    assert [question.outdated for question in kb.questions()] == [False, False]


def test_a_sync_keeps_a_question_that_is_taught_while_it_chunks_the_page(kb, docs, write, embedder, monkeypatch):
    count_tokens = embedder.count_tokens

    def teach_first(texts):
        monkeypatch.undo()
        kb.add_questions("docs/account.md", VAULT)
        return count_tokens(texts)

    monkeypatch.setattr(embedder, "count_tokens", teach_first)
    kb.index(write({"account.md": f"{ACCOUNT}\nAsk us."}))
    assert VAULT in hung(kb, "docs/account.md")


def test_teaching_again_moves_a_question_among_the_pages_for_the_same_readers(kb, docs):
    kb.add([Page("staff", "Restore a vault from the tape.", groups=["staff"]), Page("old", "It was here once.")])
    kb.add_questions("old", VAULT)
    kb.delete("old")
    for page in ("staff", "docs/themes.md", "docs/account.md"):
        kb.add_questions(page, VAULT.upper() + "?" if page == "docs/themes.md" else VAULT)
    assert listed(kb) == [("docs/account.md", VAULT, "person"), ("staff", VAULT, "person")]


@pytest.mark.parametrize("questions", [[], [" "], ["?"], [3], None, "x" * 1001, [f"q{n}" for n in range(201)]])
def test_bad_questions_are_refused(kb, docs, questions):
    with pytest.raises(InvalidInput):
        kb.add_questions("docs/account.md", questions)
    assert listed(kb) == []


def test_only_a_stored_page_can_be_taught(kb, docs):
    with pytest.raises(NotFound):
        kb.add_questions("docs/account", VAULT)


def test_questions_follow_a_rename_without_being_embedded_again(kb, docs, write, embedder):
    kb.add_questions("docs/account.md", VAULT)
    kb.add_questions("docs/account.md", "is a card needed for invoices", by="model")
    before, embedder.questions = hung(kb, "docs/account.md"), []
    (docs / "account.md").rename(docs / "profile.md")
    kb.index(docs, dry_run=True)
    assert {question.page for question in kb.questions()} == {"docs/account.md"}
    assert not kb.index(docs).warnings
    assert hung(kb, "docs/profile.md") == before
    assert not any(question.outdated or question.missing for question in kb.questions())
    assert not set(embedder.questions) & set(before)


def test_questions_follow_a_page_to_another_source_of_the_run(kb, docs, write):
    kb.add_questions("docs/account.md", VAULT)
    (docs / "account.md").unlink()
    kb.index(docs, write({"yours.md": f"{ACCOUNT}\nAsk us."}, "help"))
    assert listed(kb) == [("help/yours.md", VAULT, "person")]
    assert hung(kb, "help/yours.md") == {VAULT: "Leaving"}


def test_each_copy_of_a_text_keeps_its_own_questions_when_their_folder_is_renamed(kb, write):
    docs = write({f"old/{name}/themes.md": THEMES for name in ("mac", "linux", "android")})
    kb.index(docs)
    for name in ("mac", "linux"):
        kb.add_questions(f"docs/old/{name}/themes.md", f"dark on {name}")
    (docs / "old").rename(docs / "new")
    kb.index(docs)
    assert listed(kb) == [(f"docs/new/{name}/themes.md", f"dark on {name}", "person") for name in ("linux", "mac")]


@pytest.mark.parametrize(("name", "text"), [("account.md", "# Account\n\nAll new."), ("moved.md", ACCOUNT)])
def test_taught_questions_wait_for_their_page_to_return(kb, docs, write, name, text):
    kb.add_questions("docs/account.md", VAULT)
    kb.add_questions("docs/account.md", "written", by="model")
    (docs / "account.md").unlink()
    assert "questions" in kb.index(docs).warnings["docs/account.md"]
    assert kb.status().missing_questions == kb.questions("docs/account.md") == kb.questions()
    assert [(question.question, question.missing) for question in kb.questions()] == [(VAULT, True)]
    kb.index(write({name: text}))
    assert (list(hung(kb, f"docs/{name}")), kb.status().missing_questions) == ([VAULT], [])


def test_a_gone_pages_questions_stay_restricted_and_can_be_deleted(kb):
    kb.add(Page("pay", "Salaries are reviewed in March.", groups=["hr"]))
    kb.add_questions("pay", "will there be layoffs")
    kb.delete("pay")
    assert "held back" in kb.add(Page("pay", "We take all cards.")).warnings["pay"]
    kb.add_questions("pay", "do you take cards")
    assert listed(kb, groups=None) == [("pay", "do you take cards", "person")]
    kb.delete("pay")
    assert listed(kb, groups=["sales"]) == []
    assert kb.delete_questions("pay", groups=["sales"]) == 0
    assert kb.delete_questions("pay", "Will there be layoffs?", groups=["hr"]) == 1


def test_an_export_carries_questions_with_their_vectors(kb, docs, tmp_path):
    kb.add_questions("docs/account.md", VAULT)
    kb.add_questions("docs/themes.md", "too bright")
    kb.delete("docs/themes.md")
    kb.export_to(tmp_path / "all.gz")
    with twofold.open(tmp_path / "copy", embedder=(embedder := Asked())) as copy:
        copy.import_from(tmp_path / "all.gz")
        assert (copy.questions(), hung(copy, "docs/account.md")) == (kb.questions(), {VAULT: "Leaving"})
    assert VAULT not in embedder.questions


def test_a_file_replaces_a_models_questions_and_adds_to_a_persons(kb, docs, tmp_path):
    kb.add_questions("docs/themes.md", "old", by="model")
    kb.add_questions("docs/themes.md", "taught")
    path = lines(
        tmp_path,
        {"page": "docs/themes.md", "questions": ["zoë's “dark” mode"]},
        {"page": "docs/themes.md", "questions": ["bright"]},
        {"page": "docs/themes.md", "questions": ["shared"], "by": "person"},
        {"page": "docs/account.md", "questions": ["shared"], "by": "person"},
        {"page": "docs/nowhere.md", "questions": ["lost"]},
    )
    assert kb.import_questions(path).to_dict() == {"pages": 2, "added": 4, "removed": 1, "unknown": ["docs/nowhere.md"]}
    again = kb.import_questions(path)
    assert (again.added, again.removed) == (0, 0)
    exported = kb.export_questions()
    assert list(map(json.loads, exported)) == [
        {"page": "docs/account.md", "by": "person", "questions": ["shared"]},
        {"page": "docs/themes.md", "by": "model", "questions": ["bright", "zoë's “dark” mode"]},
        {"page": "docs/themes.md", "by": "person", "questions": ["shared", "taught"]},
    ]
    assert kb.import_questions(path, replace=True).removed == 1
    kb.delete_questions("docs/themes.md")
    kb.import_questions(lines(tmp_path, *exported))
    assert kb.export_questions() == exported


@pytest.mark.parametrize(
    "bad",
    [
        '{"page": "docs/themes.md", "questions": ["cut',
        {"page": "docs/themes.md"},
        {"page": "docs/themes.md", "questions": [{"q": "why"}]},
        {"page": "docs/themes.md", "questions": ["why"], "by": "me"},
    ],
)
def test_a_bad_line_is_named_before_anything_changes(kb, docs, tmp_path, bad):
    with pytest.raises(InvalidInput, match="line 3"):
        kb.import_questions(lines(tmp_path, {"page": "docs/account.md", "questions": [VAULT]}, "", bad))
    assert listed(kb) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_may_be_saved_by_windows_or_as_an_indented_list(kb, docs, tmp_path, encoding):
    text = json.dumps([{"page": "docs/themes.md", "questions": ["très clair"]}], indent=2, ensure_ascii=False)
    (tmp_path / "q.json").write_text(text, encoding, newline="\r\n")
    kb.import_questions(tmp_path / "q.json")
    assert listed(kb) == [("docs/themes.md", "très clair", "model")]
