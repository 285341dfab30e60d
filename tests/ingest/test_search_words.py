"""What authors wrote for search, and the words of a page's path."""

import pytest

from twofold import Page

OTHERS = {"bread.md": "# Bread\n\nKnead the dough well.", "soup.md": "# Soup\n\nSimmer the leeks for an hour."}


def found(kb, query, **options):
    return [hit.page for hit in kb.search(query, mode="keyword", size=20, **options).results]


@pytest.mark.parametrize(
    "line",
    [
        "keywords: [samovar]",
        "Keywords: urn, samovar",
        "TAGS: [samovar]",
        "aliases: [/samovar/]",
        "description: A samovar",
    ],
)
def test_front_matter_is_searched_with_confidence_and_spelling(kb, write, line):
    kb.index(write(OTHERS | {"tea.md": f"---\n{line}\n---\n# Tea\n\nBoil the water first."}))
    response = kb.search("samovar")
    assert (response.results[0].page, response.low_confidence) == ("docs/tea.md", False)
    assert "samovar" not in response.results[0].text
    assert kb.search("samovra").corrections == {"samovra": "samovar"}


def test_they_hold_codes_and_phrases(kb):
    kb.add([Page("a", "Descale it.", metadata={"aliases": ["KT-7731", "blue kettle"]}), Page("b", "A kettle, blue.")])
    for query in ("KT-7731", '"blue kettle"'):
        response = kb.search(query)
        assert (response.results[0].page, response.results[0].exact, response.unknown_literals) == ("a", True, [])


def test_a_page_is_one_hit_for_them_and_its_embedded_text_is_the_same(kb, embedder):
    kb.configure(chunk_tokens=40, page_cap_long=0)
    text = "\n\n".join(f"## Step {n}\n\n" + f"Stir pot {n} slowly and wait. " * 4 for n in range(5))
    kb.add(Page("a", text, "Jam", metadata={"tags": ["quince", None, {"odd": 1}]}))
    assert kb.status().chunks > 3
    assert found(kb, "quince") == ["a"]
    assert not any("quince" in text for text in embedder.embedded)


def test_the_path_is_searched_but_not_its_scaffolding(kb, write):
    files = {f"v2.1/en/{oven}/03-setup.md": f"# Start\n\nPlug in number {len(oven)}." for oven in ("gas", "steam")}
    files |= {"hr/index.md": "# Leave\n\nAsk your manager.", "menu.csv": "id,title,body\nzebra,Pie,Bake it.\n"}
    kb.index(write(files, "handbook"))
    assert found(kb, "steam setup")[0] == "handbook/v2.1/en/steam/03-setup.md"
    assert (found(kb, "hr"), found(kb, "menu")) == (["handbook/hr/index.md"], ["handbook/menu.csv/zebra"])
    for word in ("handbook", "md", "csv", "en", "v2.1", "03", "index", "zebra"):
        assert found(kb, word) == [], word


def test_copies_in_several_versions_cost_one_embedding(kb, write, embedder):
    kb.index(write({f"{version}/tea.md": "# Tea\n\nBoil the water first." for version in ("v1", "v2", "v3")}))
    kb.index(write({"v4/tea.md": "# Tea\n\nBoil the water first."}))
    assert [kb.page(f"docs/v{n}/tea.md").metadata["version"] for n in (1, 4)] == ["1", "4"]
    assert sum("Boil" in text for text in embedder.embedded) == 1
    assert kb.status().embeddings["ok"] == 4
