import io
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from twofold import InvalidInput
from twofold.ingest.chunking.outline import outline
from twofold.ingest.readers import SUFFIXES
from twofold.text.plain import MISSING_INCLUDE

TABLE = "| Plan | Seats | Refund window |\n| --- | --- | --- |\n| Starter | 5 | 14 days |\n| Business | 50 | 30 days |"


@pytest.mark.parametrize("suffix", [".pdf", ".docx"])
def test_an_office_document_keeps_its_structure_and_loses_its_running_lines(read, sample, suffix):
    (page,) = read(sample(f"handbook{suffix}"), suffix)
    paths = list(dict.fromkeys(section.path for section in outline(page.text) if section.path))
    assert paths == [("Billing handbook",), ("Refunds",), ("Refunds", "Refund windows"), ("Invoices",)]
    for kept in (
        TABLE,
        "- Choose Download.",
        "```\nacme invoices --year 2026\n```",
        "about either of them at the café",
    ):
        assert kept in page.text
    assert "Acme internal" not in page.text
    assert "Page 2" not in page.text


@pytest.mark.parametrize(("name", "anchor"), [("handbook.pdf", "page=2"), ("Handbook.DOCX", "refund-windows")])
def test_an_office_document_is_found_by_its_headings_and_tables(kb, write, sample, name, anchor):
    other = "# Seats\n\nA colleague who joins the workspace takes a seat."
    kb.index(write({name: sample(name.lower()), "seats.md": other}), base_url="https://example.com/files")
    for query in ("refund windows", "Starter plan 14 days"):
        hit = kb.search(query).results[0]
        assert (hit.page, hit.title, hit.section) == (f"docs/{name}", "Billing handbook", "Refunds > Refund windows")
        assert hit.url == f"https://example.com/files/{name}#{anchor}"
        assert TABLE in hit.text
    assert kb.context("Starter plan 14 days").passages[0].url.startswith(f"https://example.com/files/{name}")
    assert kb.search("acme invoices --year").results[0].anchor == ("page=3" if "page" in anchor else "invoices")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_file_of_another_kind_is_refused_in_a_message(read, sample, suffix):
    with pytest.raises(InvalidInput, match=r"^it .*[^.]$"):
        read(sample("handbook.docx")[:3000], suffix)


@pytest.mark.parametrize(
    ("opening", "size", "cause"),
    [(b"", 51_000_000, "its text is over 50 MB"), (b'<!DOCTYPE a [<!ENTITY b "c">]>', 0, "XML entities")],
)
def test_an_archive_that_would_swell_is_refused(read, opening, size, cause):
    with ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", opening + b" " * size)
    with pytest.raises(InvalidInput, match=cause):
        read(packed.getvalue(), ".docx")


def test_mdx_keeps_what_components_hold(read):
    (page,) = read(
        """---
title: Install
---
import Tabs from '@theme/Tabs';
export const meta = {
  a: 1,
};

## Steps {/* #steps */}

<Tabs values={[{a: 1 > 0}]}>
  <Tab label="Linux">
    Use `<Tabs>` here.{/* unseen */}

    ```js
    import a from 'b';
      <Keep />
    ```
  </Tab>
</Tabs>

- a
  - b
""",
        ".mdx",
    )
    code = "```js\nimport a from 'b';\n  <Keep />\n```"
    assert page.title == "Install"
    assert page.text == f"## Steps {{#steps}}\n\n**Linux**\n\nUse `<Tabs>` here.\n\n{code}\n\n- a\n  - b\n"


def test_rst_keeps_the_text_of_sphinx_roles_and_directives(read):
    (page,) = read(
        """:groups: hr
:reviewed: true

.. _fees:

Fees
====

See :ref:`the plans <plans>` and :func:`~pay`.

.. class:: Card

   Pays [#]_.

   .. versionadded:: 2.1

.. code-block:: python
   :linenos:

   pay(1)

.. [#] Monthly.
""",
        ".rst",
    )
    assert (page.groups, page.metadata) == (("hr",), {"reviewed": True})
    assert page.text.startswith("# Fees {#fees}\n\nSee the plans and pay.\n\nCard\n\nPays")
    for kept in ("Added in 2.1", "```python\npay(1)\n```", "Monthly."):
        assert kept in page.text


@pytest.mark.parametrize(
    "directive",
    [
        "include:: {}",
        "literalinclude:: {}",
        "raw:: html\n   :file: {}",
        "csv-table::\n   :file: {}",
        "csv-table::\n   :url: file://{}",
        "image:: {}\n   :loading: embed",
        "only:: html\n\n   .. include:: {}",
    ],
)
def test_rst_reads_no_other_file(read, tmp_path, directive):
    (other := tmp_path / "other.svg").write_text("<svg>private</svg>")
    assert (
        read(f"Text.\n\n.. {directive.format(other)}\n", ".rst")[0].text.removesuffix(MISSING_INCLUDE).strip()
        == "Text."
    )
