import base64
import io
import zlib

import pypdfium2
import pytest

from twofold import InvalidInput
from twofold.ingest.readers.pdf import streams


def text_at(x, y, text):
    return f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET "


def pdf_of(*pages, filters="", form=b"", entries="", letters=""):
    """Each page is its content stream. `form` is that of an object which a page can draw with `/X Do`.

    `entries` go into each page's dictionary. The font has `letters` in the place of A, B, C and so on.
    """

    def stream(content, entries):
        content = content.encode() if isinstance(content, str) else content
        return f"<</Length {len(content)}{entries}>> stream\n".encode() + content + b"\nendstream"

    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    names = "".join(f"/uni{ord(letter):04X}" for letter in letters)
    own = f"/BaseFont/Own/FirstChar 32/Widths[{'500 ' * 96}]/Encoding<</Differences[65{names}]>>"
    font = own if letters else "/BaseFont/Helvetica"
    resources = f"/Resources<</Font<</F<</Type/Font/Subtype/Type1{font}>>>>/XObject<</X 3 0 R>>>>{entries}"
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


@pytest.fixture
def blocks(read):
    return lambda *pages, **options: read(pdf_of(*pages, **options), ".pdf")[0].text.strip().split("\n\n")[1:]


def rows_at(rows, step=14, lefts=(105, 205, 305)):
    cells = ((x, 485 - step * at, text) for at, row in enumerate(rows) for x, text in zip(lefts, row, strict=False))
    return "".join(text_at(*cell) for cell in cells)


def ruled(levels, dividers=(100, 200, 300, 400)):
    across = "".join(f"100 {y} m 400 {y} l S " for y in levels)
    return across + "".join(f"{x} {levels[0]} m {x} {levels[-1]} l S " for x in dividers)


FARES = [("Zone", "Fare", "Valid for"), ("Inner", "2 euros", "one hour"), ("Outer", "3 euros", "two hours")]
FARES_TABLE = (
    "| Zone | Fare | Valid for |\n| --- | --- | --- |\n| Inner | 2 euros | one hour |\n| Outer | 3 euros | two hours |"
)


@pytest.mark.parametrize(
    ("shown", "letters", "typed"),
    [
        (".DCBA tx-9 2.5 HGFE", "שלוםמטוב", "מטוב tx-9 2.5 שלום."),
        (".DCBA 25% ,HGFE", "שלוםמטוב", "מטוב, 25% שלום."),
        ("\\(DCBA\\) HGFE", "שלוםמטוב", "מטוב (שלום)"),
        ("\\)DCBA\\( HGFE", "שלוםמטוב", "מטוב (שלום)"),
        ("we say HGFE DCBA to guests", "שלוםמטוב", "we say שלום מטוב to guests"),
        ("CBA", "\ufeb3\ufefc\ufee1", "سلام"),
    ],
)
def test_right_to_left_text_is_in_reading_order(blocks, shown, letters, typed):
    assert blocks(text_at(100, 500, shown), letters=letters) == [typed]


def test_text_that_is_printed_twice_is_read_once(blocks):
    assert blocks(text_at(100, 500, "Refill 1100") + text_at(100.4, 499.7, "Refill 1100")) == ["Refill 1100"]


@pytest.mark.parametrize("turn", ["0 1 -1 0 600 0", "-1 0 0 -1 600 800", "0 -1 1 0 0 700"])
def test_turned_text_and_tables_are_read_upright(blocks, turn):
    drawn = text_at(100, 520, "Tram fares") + ruled([496, 482, 468, 454]) + rows_at(FARES)
    assert blocks(f"{turn} cm {drawn}") == ["Tram fares", FARES_TABLE]


@pytest.mark.parametrize("dividers", [(100, 200, 300, 400), ()])
def test_a_table_with_no_rules_between_its_rows_has_a_row_for_each(blocks, dividers):
    assert blocks(ruled([496, 482, 454], dividers) + rows_at(FARES)) == [FARES_TABLE]


def test_a_table_with_no_rules_between_its_columns_has_a_column_for_each(blocks):
    assert blocks(ruled([496, 482, 468, 454], ()) + rows_at(FARES)) == [FARES_TABLE]


def test_a_wide_gap_within_a_ruled_cell_makes_no_column(blocks):
    rows = [(zone, fare, "x") for zone, fare, _ in [*FARES, *FARES[1:]]]
    (table,) = blocks(ruled([496, 482, 468, 454, 440, 426], (100, 300, 400)) + rows_at(rows))
    assert table.startswith("| Zone Fare | x |\n| --- | --- |\n| Inner 2 euros | x |")


def test_cells_that_wrap_stay_one_row(blocks):
    rows = [FARES[0], ("All the zones of the", "Two euros and then", "A day"), ("northern line", "twenty cents")]
    (table,) = blocks(ruled([496, 482, 454]) + rows_at(rows))
    assert table.endswith("| All the zones of the northern line | Two euros and then twenty cents | A day |")


def test_columns_of_prose_are_read_one_after_the_other(blocks):
    columns = [
        ["Bicycles travel free on the", "ferry when they are folded", "and carried by hand."],
        ["Dogs must stay on the open", "deck for the whole crossing", "and wear a lead."],
        ["Cars have to be booked on", "the day before at the latest", "and come early."],
    ]
    assert blocks(rows_at(zip(*columns, strict=True), lefts=(50, 200, 350))) == list(map(" ".join, columns))


def test_the_rows_of_a_table_without_rules_are_not_taken_for_columns(blocks):
    rows = [(f"Tickets for the {way} line", f"Sold at the {way} station") for way in ("north", "south", "river")]
    assert "north line Sold at the north" in blocks(rows_at(rows, lefts=(50, 250)))[0]


def test_widely_spaced_lines_make_paragraphs(blocks):
    lines = [
        "Lost property is kept at the main ter-",
        "minal for a month, and is then given",
        "away.",
        "Ask at the desk.",
    ]
    assert blocks(rows_at([[line] for line in lines], step=22)) == [
        "Lost property is kept at the main terminal for a month, and is then given away.",
        "Ask at the desk.",
    ]


def test_a_line_of_japanese_wraps_without_a_space(blocks):
    assert blocks(rows_at([["ABC"], ["DE"], ["usb"]]), letters="切符を買う") == ["切符を買う usb"]


def test_the_fields_of_a_form_stand_beside_their_labels(blocks):
    fields = [
        "/FT/Tx/V(Ada Berg)/Rect[200 695 300 712]",
        "/Parent<</FT/Ch/V(n)/Opt[[(n)(Night)]]>>/Rect[200 645 300 662]",
        "/FT/Btn/AS/Yes/Rect[85 597 95 609]",
        "/FT/Btn/AS/Off/Rect[185 597 195 609]",
        "/FT/Tx/Ff 8192/V(secret)/Rect[200 545 300 562]",
        "/FT/Tx/F 2/V(secret)/Rect[300 545 400 562]",
        "/FT/Tx/V(Late twice)/Rect[100 440 400 490]",
    ]
    labels = [(100, 700, "Name:"), (100, 650, "Shift:"), (100, 600, "Bus"), (200, 600, "Tram"), (100, 550, "PIN:")]
    drawn = "".join(text_at(*label) for label in [*labels, (100, 500, "Notes:")])
    widgets = "".join(f"<</Subtype/Widget{field}>>" for field in fields)
    text = " ".join(blocks(drawn, entries=f"/Annots[{widgets}]"))
    assert text == "Name: Ada Berg Shift: Night ☒ Bus ☐ Tram PIN: Notes: Late twice"


def test_an_id_in_a_running_header_is_a_keyword(read):
    pages = [text_at(100, 760, f"Rule TR-88, 2024, page {n}") + text_at(100, 500, "Body.") for n in range(3)]
    (page,) = read(pdf_of(*pages), ".pdf")
    assert (page.metadata, "TR-88" in page.text) == ({"keywords": ["TR-88"]}, False)


def image(width=600, height=800, y=0):
    return f"q {width} 0 0 {height} 0 {y} cm BI /W 1 /H 1 /CS /G /BPC 8 ID a EI Q "


TYPED = text_at(72, 600, "Drain the tank before the first frost.")


@pytest.mark.parametrize(
    ("pages", "named"),
    [
        ([image(), image(), TYPED, "", image(520, 700)], "pages 2-3, 6 seem"),
        ([image(height=400) + image(height=400, y=400)], "page 2 seems"),
        ([image(520, 700) + text_at(280, 30, "Page 2 of 2")], "page 2 seems"),
        ([image() + text_at(72, 770, "Received by the records office")], "page 2 seems"),
        ([image() + text_at(250, 400, "CONFIDENTIAL")] * 2, "pages 2-3 seem"),
        (["", text_at(280, 30, "3"), image(80, 40)], None),
        ([image(600, 500) + text_at(72, 700, "The valve from above")], None),
        ([image() + text_at(72, 400, "A title on a photograph")], None),
    ],
)
def test_scanned_pages_are_named_and_typed_ones_are_read(reading, pages, named):
    read = reading(pdf_of(TYPED, *pages), ".pdf")
    assert "Drain the tank" in read.pages[0].text
    assert [warning.partition(" to be ")[0] for warning in read.warnings] == ([named] if named else [])
    assert all("OCR" in warning for warning in read.warnings)


@pytest.mark.parametrize(
    ("drawn", "entries", "text"),
    [
        ("120 603 m 134 603 l S", "", "Pay six"),
        ("120 602.5 14 0.6 re f", "", "Pay six"),
        (
            "",
            "/Annots[<</Subtype/StrikeOut/Rect[120 597 134 609]/QuadPoints[120 609 134 609 120 597 134 597]>>]",
            "Pay six",
        ),
        ("120 599 m 134 599 l S", "", "Pay ten six"),
        ("50 603 m 500 603 l S", "", "Pay ten six"),
    ],
)
def test_struck_text_is_dropped_but_not_text_that_is_underlined_or_on_a_rule(read, drawn, entries, text):
    pdf = pdf_of(text_at(100, 600, "Pay ten six") + drawn, entries=entries)
    assert read(pdf, ".pdf")[0].text.split("\n\n")[1].strip() == text
