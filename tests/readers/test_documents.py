import io
from zipfile import ZIP_DEFLATED, ZipFile

import pypdfium2
import pytest

from twofold import InvalidInput
from twofold.ingest.outline import outline
from twofold.ingest.readers import SUFFIXES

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


def test_a_pdf_marks_its_pages_and_mends_broken_words(read, sample):
    (page,) = read(sample("handbook.pdf"), ".pdf")
    assert page.title == "Billing handbook"
    assert "\n\n<!-- page 3 -->\n\n# Invoices" in page.text
    assert "a reimbursement in writing" in page.text


def test_a_pdf_table_that_is_open_at_the_sides_keeps_its_outer_columns(read):
    rules = "".join(f"100 {y} m 300 {y} l S " for y in (500, 480, 460)) + "200 500 m 200 460 l S "
    cells = [(105, 485, "Plan"), (205, 485, "Seats"), (105, 465, "Starter"), (205, 465, "5")]
    drawn = rules + "".join(f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET " for x, y, text in cells)
    pdf = f"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length {len(drawn)}>> stream
{drawn}
endstream endobj
trailer
<</Root 1 0 R>>
%%EOF
"""
    assert "| Plan | Seats |\n| --- | --- |\n| Starter | 5 |" in read(pdf, ".pdf")[0].text


def test_a_pdf_without_text_or_with_a_password_is_reported(read, sample):
    scan = pypdfium2.PdfDocument.new()
    scan.new_page(600, 800)
    scan.save(saved := io.BytesIO())
    with pytest.raises(InvalidInput, match="may be a scan"):
        read(saved.getvalue(), ".pdf")
    with pytest.raises(InvalidInput, match="it is encrypted"):
        read(sample("encrypted.pdf"), ".pdf")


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
    assert page.text == f"## Steps {{#steps}}\n\n**Linux** \nUse `<Tabs>` here.\n\n{code}\n\n- a\n  - b\n"


def test_rst_keeps_the_text_of_sphinx_roles_and_directives(read):
    (page,) = read(
        """:groups: hr
:draft: true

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
    assert (page.groups, page.metadata) == (("hr",), {"draft": True})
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
    assert read(f"Text.\n\n.. {directive.format(other)}\n", ".rst")[0].text == "Text."
