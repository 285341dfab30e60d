import json

import pytest

from twofold import InvalidInput
from twofold.ingest.readers.front_matter import BrokenFrontMatter
from twofold.ingest.readers.publication import standing_of


def cell(kind, source, **metadata):
    return {"cell_type": kind, "source": source.splitlines(keepends=True), "metadata": metadata}


def notebook(*cells, **metadata):
    return json.dumps({"nbformat": 4, "cells": cells, "metadata": {"language_info": {"name": "python"}} | metadata})


def test_markdown_and_code_are_read_and_nothing_else(read):
    content = notebook(
        cell("raw", "---\ntitle: Tides\nlevel: 2\n---\nwalrus"),
        cell("markdown", "# Plot <!-- walrus -->\n\nLoad it.") | {"attachments": {"a.png": {"image/png": "walrus"}}},
        cell("code", "#| label: walrus\n# load\nplot()", tags=["hide-input"]) | {"outputs": [{"text": "walrus"}]},
        cell("code", "walrus()", tags=["remove-cell"]),
        cell("code", "#| echo: false\nwalrus()"),
        cell("markdown", "walrus", tags=["remove_cell"]),
        cell("markdown", "walrus", nbsphinx="hidden"),
        cell("raw", "walrus"),
        widgets={"state": {"groups": "walrus"}},
    )
    (page,) = read(content, ".ipynb")
    assert (page.title, page.metadata) == ("Tides", {"level": 2})
    assert " ".join(page.text.split()) == "# Plot Load it. ```python # load plot() ```"


def test_what_a_cell_leaves_open_ends_with_it(reading):
    cells = ["```\nopen", "A <!-- walrus -->", "<!-- walrus", "---\n\nB"]
    made = reading(notebook(*(cell("markdown", text) for text in cells)), ".ipynb")
    assert made.pages[0].text.split() == ["```", "open", "```", "A", "---", "B"]
    assert "never closed" in made.warnings[0]


@pytest.mark.parametrize(
    "content",
    [
        notebook(cell("markdown", "Text"), Groups=["crew"]),
        notebook(cell("raw", "---\ngroups: [crew]\n---"), cell("markdown", "groups: [other]")),
        notebook(cell("markdown", "---\ngroups: crew\n---\nText", tags=["remove-cell"])),
        notebook(cell("code", "a"), cell("markdown", '<meta name="groups" content="crew">\n\nText')),
    ],
)
def test_groups_restrict_a_notebook(read, content):
    assert list(read(content, ".ipynb")[0].groups) == ["crew"]


@pytest.mark.parametrize(
    "content",
    [
        notebook(cell("raw", "---\ngroups: [a]\n---"), groups=["b"]),
        notebook(cell("code", "a"), cell("raw", "---\ngroups: [a]\n---")),
        notebook(cell("markdown", "Text"), cell("markdown", "<!-- groups: [a] -->")),
        notebook(cell("markdown", "Text", groups=["a"])),
        notebook(cell("markdown", "Text"), site={"groups": ["a"]}),
        notebook(cell("markdown", "Text"), groups=["a"])[:-1],
    ],
)
def test_a_notebook_whose_groups_are_in_doubt_is_refused(read, content):
    with pytest.raises(BrokenFrontMatter):
        read(content, ".ipynb")


def test_a_draft_is_unpublished_and_an_old_format_is_named(reading):
    [page] = reading(notebook(cell("markdown", "Text"), draft=True), ".ipynb").pages
    assert standing_of(page.metadata) == ("unpublished", "it is a draft")
    with pytest.raises(InvalidInput, match="no notebook of format 4"):
        reading('{"nbformat": 3, "worksheets": []}', ".ipynb")


def test_a_notebook_is_found_by_its_code(kb, write):
    content = notebook(cell("markdown", "# Tides\n\n## Heights"), cell("code", "read_gauge('north')"))
    kb.index(write({"tides.ipynb": content}))
    hit = kb.search("read_gauge").results[0]
    assert (hit.page, hit.title, hit.anchor) == ("docs/tides.ipynb", "Tides", "heights")
