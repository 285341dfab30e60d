import base64
import io
import zlib

import pypdfium2
import pytest

from twofold import InvalidInput
from twofold.ingest.readers.pdf import streams


def text_at(x, y, text):
    return f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET "


def pdf_of(*pages, filters="", form=b""):
    """Each page is its content stream. `form` is that of an object which a page can draw with `/X Do`."""

    def stream(content, entries):
        content = content.encode() if isinstance(content, str) else content
        return f"<</Length {len(content)}{entries}>> stream\n".encode() + content + b"\nendstream"

    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    resources = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>/XObject<</X 3 0 R>>>>"
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>".encode()]
    objects.append(stream(zlib.compress(form), "/Subtype/Form/BBox[0 0 9 9]/Filter/FlateDecode"))
    for page in pages:
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{contents}{resources}>>".encode())
        objects.append(stream(page, f"/Filter[{filters}]"))
    body = b"".join(b"%d 0 obj %s endobj\n" % numbered for numbered in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\n%%EOF\n"


def test_a_pdf_marks_its_pages_and_mends_broken_words(read, sample):
    (page,) = read(sample("handbook.pdf"), ".pdf")
    assert page.title == "Billing handbook"
    assert "\n\n<!-- page 3 -->\n\n# Invoices" in page.text
    assert "a reimbursement in writing" in page.text


def test_a_pdf_table_that_is_open_at_the_sides_keeps_its_outer_columns(read):
    rules = "".join(f"100 {y} m 300 {y} l S " for y in (500, 480, 460)) + "200 500 m 200 460 l S "
    cells = [(105, 485, "Plan"), (205, 485, "Seats"), (105, 465, "Starter"), (205, 465, "5")]
    pdf = pdf_of(rules + "".join(text_at(*cell) for cell in cells))
    assert "| Plan | Seats |\n| --- | --- |\n| Starter | 5 |" in read(pdf, ".pdf")[0].text


def test_a_pdf_without_text_or_with_a_password_is_reported(read, sample):
    scan = pypdfium2.PdfDocument.new()
    scan.new_page(600, 800)
    scan.save(saved := io.BytesIO())
    with pytest.raises(InvalidInput, match="may be a scan"):
        read(saved.getvalue(), ".pdf")
    with pytest.raises(InvalidInput, match="it is encrypted"):
        read(sample("encrypted.pdf"), ".pdf")


def test_a_drawn_underscore_joins_a_name_and_an_underline_does_not(read):
    name = text_at(100, 500, "max") + "119.5 500.2 m 123 500.2 l S " + text_at(123.5, 500, "size")
    underlined = text_at(100, 400, "max") + "119.5 398.8 m 124 398.8 l S " + text_at(119, 400, "i")
    assert read(pdf_of(name + underlined), ".pdf")[0].text.split()[-2:] == ["max_size", "maxi"]


def test_a_running_header_goes_though_it_changes_with_the_chapter(read):
    headers = [(760 + chapter % 2 * 2, f"Chapter {name}") for chapter, name in enumerate("ABCD") for _ in range(2)]
    pages = [text_at(100, y, header) + text_at(100, 500, "Body.") for y, header in [*headers, *[(400, "More.")] * 4]]
    assert "Chapter" not in read(pdf_of(*pages), ".pdf")[0].text


@pytest.mark.parametrize(("gap", "is_kept"), [(40, False), (12, True)])
def test_a_header_that_names_the_section_goes_and_a_like_first_line_stays(read, gap, is_kept):
    tops = [f"2. THE ARCHIVES {section}" for section in ("Stable", "Testing", "Pool")]
    pages = [text_at(100, 760, top) + text_at(100, 760 - gap, top.split()[-1] + " is explained.") for top in tops]
    text = read(pdf_of(*pages), ".pdf")[0].text
    assert (text.count("ARCHIVES"), text.count("is explained")) == (3 * is_kept, 3)


def test_a_hyphen_at_the_end_of_a_line_stays_between_two_words(read):
    lines = [
        "Each site has specific needs, with or without.",
        "A site-",
        "specific reim-",
        "bursement with-",
        "out fuss.",
    ]
    pdf = pdf_of("".join(text_at(100, 500 - 12 * at, line) for at, line in enumerate([*lines, "Log out."])))
    assert "A site-specific reimbursement without fuss." in read(pdf, ".pdf")[0].text


@pytest.mark.parametrize(
    ("filters", "pack"),
    [
        ("/FlateDecode", zlib.compress),
        ("/ASCII85Decode/FlateDecode", lambda data: base64.a85encode(zlib.compress(data)) + b"~>"),
        ("/FlateDecode/FlateDecode", lambda data: zlib.compress(zlib.compress(data))),
    ],
)
def test_a_pdf_that_would_swell_is_refused(read, filters, pack):
    assert "Hello" in read(pdf_of(pack(text_at(100, 500, "Hello").encode()), filters=filters), ".pdf")[0].text
    with pytest.raises(InvalidInput, match="unpacked, a part of it is over 50 MB"):
        read(pdf_of(pack(b" " * 51_000_000), filters=filters), ".pdf")


def test_the_limits_cover_what_a_page_draws_and_all_pages_together(read, monkeypatch):
    with pytest.raises(InvalidInput, match=r"^unpacked, a part of it is over 50 MB"):
        read(pdf_of("/X Do", form=b" " * 51_000_000), ".pdf")
    monkeypatch.setattr(streams, "LARGEST_UNPACKED_PDF", 2_000_000)
    with pytest.raises(InvalidInput, match="unpacked, it is over 2 MB"):
        read(pdf_of(*[zlib.compress(b" " * 1_000_000)] * 3, filters="/FlateDecode"), ".pdf")
