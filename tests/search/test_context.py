import pytest

from twofold import InvalidInput, Page
from twofold.search.context import NO_ANSWER

GUIDE = (
    "# Printer guide\n\n## Setup\n\n" + "Plug in the cable and wait. " * 9
    + "\n\n## Error PR-3307\n\n" + "The tray light blinks twice. " * 9
    + "\n\n### Cause\n\n" + "A roller has worn smooth. " * 9
    + "\n\n### Remedy\n\n" + "Swap the roller for a new one. " * 8
    + "\n\n## Warranty\n\n" + "It lasts for two whole years. " * 8
)  # fmt: skip


@pytest.fixture
def guide(kb):
    kb.configure(chunk_tokens=90)
    others = [Page(f"o{n}", f"# Other {n}\n\n" + f"An error in module {n} is logged. " * 6) for n in range(12)]
    kb.add([Page("guide", GUIDE, url="https://example.com/guide"), *others])
    return kb


def test_a_hit_on_an_errors_heading_brings_its_fix_before_other_hits(guide):
    context = guide.context("error PR-3307", max_tokens=300)
    first = context.passages[0]
    assert (first.number, first.title, first.url) == (1, "Printer guide", "https://example.com/guide#error-pr-3307")
    assert first.text.index("blinks") < first.text.index("worn smooth") < first.text.index("Swap the roller")
    assert context.text.startswith("[1] Printer guide > Error PR-3307 (https://example.com/guide#error-pr-3307)\n")
    assert not context.low_confidence


def test_neighbours_are_merged_and_nothing_is_said_twice(guide):
    context = guide.context("roller tray light", max_tokens=3000)
    assert [passage.page for passage in context.passages].count("guide") == 1
    assert context.text.count("### Remedy") == 1
    assert [passage.number for passage in context.passages] == list(range(1, len(context.passages) + 1))


@pytest.mark.parametrize("budget", [64, 100, 150, 400, 900])
def test_the_budget_holds_and_the_best_hit_is_always_there(guide, embedder, budget):
    context = guide.context("error PR-3307", max_tokens=budget)
    assert context.tokens == embedder.count_tokens([context.text])[0] <= budget
    assert "blinks" in context.passages[0].text


def test_low_confidence_is_said_first(guide):
    context = guide.context("PR-9999")
    assert (context.low_confidence, context.unknown_literals) == (True, ["PR-9999"])
    assert str(context).startswith(NO_ANSWER)


def test_context_respects_groups(kb):
    kb.add([Page("pay", "Bonuses are secret.", groups=["hr"]), Page("open", "Bonuses exist.")])
    assert "secret" not in kb.context("bonuses").text
    assert "secret" in kb.context("bonuses", groups=["hr"]).text


def test_a_budget_too_small_for_anything_is_refused(kb):
    with pytest.raises(InvalidInput, match="at least"):
        kb.context("anything", max_tokens=5)


def test_a_small_budget_keeps_the_matching_part_of_a_chunk(kb):
    kb.add(Page("list", "# Codes\n\n" + "".join(f"## RR-{n}\n\nReplace part number {n}.\n\n" for n in range(100, 130))))
    assert "Replace part number 127." in kb.context("RR-127", max_tokens=80).text
