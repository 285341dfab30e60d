import pytest

from twofold import ModelError, Page
from twofold.ingest.chunking import preparer

TEXT = "# Report\n\n## Sales\n\n" + "It fell to a tenth. " * 12 + "\n\n## Staff\n\n" + "They grew by half. " * 12


class Writer:
    name = "openai:fake@http://127.0.0.1:1"

    def __init__(self):
        self.asked, self.fails_on, self.says = [], None, "About the Zanzibar office ZZ-100."

    def situate(self, title, page, chunk):
        if self.fails_on is not None and self.fails_on in chunk:
            raise ModelError("down")
        self.asked.append(chunk)
        return self.says


@pytest.fixture
def writer(kb, monkeypatch):
    fake = Writer()
    monkeypatch.setattr(preparer, "as_writer", lambda name: fake)
    kb.configure(writer=fake.name, chunk_tokens=100)
    return fake


def test_context_reaches_both_legs_and_is_neither_shown_nor_a_literal(kb, writer, embedder):
    kb.add(Page("r", TEXT))
    hits = kb.search("zanzibar", mode="keyword").results
    assert len(hits) == 2
    assert not any("Zanzibar" in hit.text for hit in hits)
    assert all(text.startswith(writer.says) for text in embedder.embedded)
    assert kb.search("ZZ-100").unknown_literals == ["ZZ-100"]


def test_only_changed_chunks_are_asked_about_again(kb, writer):
    kb.add(Page("r", TEXT))
    report = kb.add(Page("r", TEXT.replace("half", "two")))
    assert (len(writer.asked), report.embedded) == (3, 1)


def test_a_failed_call_leaves_the_plain_chunk_and_the_next_run_asks_again(kb, writer):
    writer.fails_on = "Staff"
    kb.add(Page("r", TEXT))
    assert kb.status().embeddings["ok"] == 2
    assert len(kb.search("zanzibar", mode="keyword").results) == 1
    writer.fails_on = None
    kb.add(Page("r", TEXT))
    assert len(kb.search("zanzibar", mode="keyword").results) == 2


def test_a_long_answer_never_passes_the_models_window(kb, writer, embedder):
    embedder.window, writer.says = 150, "Endlessly, " * 500
    kb.add(Page("r", TEXT))
    assert 100 < max(embedder.count_tokens(embedder.embedded)) <= 150


def test_turning_a_writer_on_rebuilds_stored_pages_unless_it_is_down(kb, writer):
    kb.configure(writer=None)
    kb.add(Page("r", TEXT))
    kb.configure(writer=writer.name)
    writer.fails_on = ""
    with pytest.raises(ModelError, match="no context"):
        kb.reembed()
    writer.fails_on = None
    kb.reembed()
    assert kb.search("zanzibar", mode="keyword").results
