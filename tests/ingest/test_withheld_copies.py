"""While a page is withheld for restricted text, nothing else about it is lost, even if a run breaks off."""

import random

import pytest

from twofold import ALL
from twofold.ingest.indexer import Indexer


def prose(seed):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("bcdfghklmnprstvz", k=7)) for _ in range(60))


PAY, LAWSUIT, WELCOME = prose(1), prose(2), prose(3)


def only_for(group, text):
    return f"---\ngroups: [{group}]\n---\n{text}"


@pytest.fixture
def docs(kb, write):
    folder = write({"pay.md": only_for("hr", PAY), "suit.md": only_for("legal", LAWSUIT), "welcome.md": WELCOME})
    kb.index(folder)
    return folder


@pytest.fixture
def index_and_crash(kb, monkeypatch):
    """The run ends where it would have written its first pages."""

    def crash(*_):
        raise KeyboardInterrupt

    def index(*places, **options):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Indexer, "_write", crash)
            kb.index(*places, **options)

    return index


def test_the_text_of_a_withheld_page_stays_restricted(kb, docs, write):
    assert "docs/pay.md" in kb.index(write({"pay.md": only_for("hr", f"{PAY}\n\n{LAWSUIT}")})).skipped
    kb.index(write({"copy.md": PAY}))
    assert kb.page("docs/copy.md") is None


def test_a_withheld_page_may_show_its_own_text_again(kb, docs, write):
    kb.index(write({"induction.md": only_for("hr", WELCOME)}))
    assert "docs/welcome.md" in kb.index(write({"welcome.md": f"{WELCOME}\n\n{LAWSUIT}"})).skipped
    kb.index(write({"welcome.md": WELCOME}))
    assert kb.page("docs/welcome.md")


def test_a_copy_that_turns_out_to_be_a_move_has_its_latest_fields(kb, docs, write):
    kb.index(write({"copy.md": f"---\ntitle: Old\n---\n{PAY}"}))
    (docs / "pay.md").unlink()
    kb.index(write({"copy.md": f"---\ntitle: New\n---\n{PAY}"}))
    assert kb.page("docs/copy.md", groups="hr").title == "New"


def test_a_crash_does_not_make_restricted_text_a_copys_own(kb, docs, write, index_and_crash):
    kb.index(write({"copy.md": PAY}))
    index_and_crash(write({"copy.md": prose(4)}))
    kb.index(write({"copy.md": PAY}))
    assert kb.page("docs/copy.md", groups=ALL) is None


def test_a_crash_does_not_leave_a_listed_page_taken_for_a_copy(kb, docs, write, index_and_crash):
    index_and_crash(write({"pay.md": only_for("hr", f"{PAY}\n\n{LAWSUIT}")}))
    kb.index(write({"pay.md": only_for("hr", PAY), "copy.md": PAY}))
    assert kb.page("docs/copy.md") is None
    assert kb.page("docs/pay.md", groups="hr")


def test_inherited_groups_can_be_lifted_after_a_crash(kb, docs, write, index_and_crash):
    (docs / "pay.md").unlink()
    kb.index(write({"moved.md": PAY}))
    index_and_crash(docs / "moved.md", groups=[])
    kb.index(docs / "moved.md", groups=[])
    assert kb.page("docs/moved.md")


def test_a_copy_stays_a_copy_when_its_origin_is_renamed(kb, docs, write):
    kb.index(write({"copy.md": PAY}))
    (docs / "pay.md").rename(docs / "salaries.md")
    assert "docs/copy.md" in kb.index(docs).skipped
    assert kb.page("docs/copy.md", groups=ALL) is None
