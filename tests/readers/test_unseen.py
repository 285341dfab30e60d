import io
from base64 import b64encode, encodebytes
from zipfile import ZipFile

import pytest

from twofold import Page
from twofold.ingest.readers.markdown.added import added_page
from twofold.ingest.readers.markdown.visible import visible_markdown

PICTURE = bytes(range(256)) * 50
URI = f"data:image/png;base64,{b64encode(PICTURE).decode()}"


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("A<!-- x -->B {/* x */}C { /* x */ }D", "AB C D"),
        ("A\n\n<!-- x\n\n```\nx\n```\n-->\nB", "A\n\nB"),
        ("| a |\n  <!-- x -->\n| b |", "| a |\n| b |"),
        ("A\n\n<!-- x\n\n# x", "A\n\n"),
        ("A\n\n{/* x\n\n# x", "A\n\n"),
        ("A {# x\nx\n\nB", "A \n\nB"),
        ("<div>A <!-- x\n\nx", "<div>A "),
        ("A <!--> B", "A  B"),
        ("It`s\n\nA <!-- x --> `b`", "It`s\n\nA  `b`"),
        ("1. A\n\n    <!-- x -->\n2. B", "1. A\n\n2. B"),
        ("!!! note\n\n    <!-- x -->\n    B", "!!! note\n\n    B"),
        ("<Tabs>\n\n    {/* x */}\n</Tabs>", "<Tabs>\n\n</Tabs>"),
        ("> ```\n> a\n\n<!-- x -->B", "> ```\n> a\n\nB"),
        ("    ```\n\n<!-- x -->B", "    ```\n\nB"),
        ("```\r\na\r\n```\r\n<!-- x -->\r\nB", "```\r\na\r\n```\r\nB"),
        ("[//]: # (x)\nA{% comment %}x{% endcomment %}", "A"),
        ("## A {/* #a */}\nB {/* #x */}", "## A {#a}\nB "),
    ],
)
def test_comments_are_dropped(text, seen):
    assert visible_markdown(text) == seen


@pytest.mark.parametrize(
    "text",
    [
        "```html\n<!-- a -->\n```",
        "````\n```\n<!-- a\n```\n````\nB",
        "- ~~~\n  {/* a */}\n  ~~~",
        "> ```\n> <!-- a -->\n> ```",
        "A\n\n    <!-- a -->\n",
        "- A\n\n      <!-- a -->\n",
        "`<!--` and ``a ` {/* b\nc */}`` and `-->`",
        r"\<!-- a -->",
        "Type <!-- to start a comment.\n\nB",
        "A\n\nSo %% is a percent sign.\n\nB",
        "Match {/*.md,/*.txt} here.",
        "<!-- page 2 -->\n\nA",
        "It starts with data:image/png;base64,AAAA and goes on.",
    ],
)
def test_code_and_ordinary_text_stay(text):
    assert visible_markdown(text) == text


def test_an_unclosed_comment_is_reported(reading):
    read = reading("A\n\n<!-- x", ".mdx")
    assert read.pages[0].text == "A\n"
    assert "never closed" in read.warnings[0]


@pytest.mark.parametrize(
    ("line", "is_cut"),
    [("<!-- starts one.", True), ("{% comment %} x", True), ("%% starts a note.", True), ("Type <!-- first.", False)],
)
def test_an_unclosed_comment_is_the_same_in_an_added_page_as_in_a_file(reading, line, is_cut):
    text = f"# Signs\n\n{line}\n\nThe end.\n"
    added, read = added_page(Page("a", text)), reading(text, ".md")
    assert (added.page.text.strip(), added.warnings) == (read.pages[0].text.strip(), read.warnings)
    assert ("The end." not in added.page.text, bool(added.warnings)) == (is_cut, is_cut)


def test_plain_text_shows_everything(read):
    assert read("A\n<!-- B", ".txt")[0].text == "A\n<!-- B"


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".html", "<p>A</p><!-- x > x --><p hidden>x</p><!-- x"),
        (".rst", "A\n\n.. x\n   x\n\n.. raw:: html\n\n   <!-- x > x --><p hidden>x</p>"),
    ],
)
def test_comments_of_other_formats_are_dropped(read, suffix, text):
    assert read(text, suffix)[0].text == "A"


@pytest.mark.parametrize(
    ("suffix", "image"),
    [
        (".md", f'![The dial]({URI} "Title")'),
        (".md", f"![The dial](data:image/png;base64,{encodebytes(PICTURE).decode()})"),
        (".md", f"![The dial][1]\n\n[1]: <{URI}>"),
        (".md", "![The dial](data:image/svg+xml,%3Csvg transform='scale(2)'/%3E)"),
        (".mdx", f'<img src="{URI}"\n  alt="The dial" />'),
        (".txt", f"The dial {URI}"),
        (".html", f'<a href="{URI}"><img src="{URI}" alt="The dial"></a>'),
        (".rst", f".. image:: {URI}\n   :alt: The dial"),
    ],
    ids=lambda value: value[:20],
)
def test_an_embedded_image_leaves_its_description(read, suffix, image):
    text = read(f"Before\n\n{image}\n\nAfter", suffix)[0].text
    assert text.replace("![The dial][1]", "The dial").split() == ["Before", "The", "dial", "After"]


def test_hidden_and_deleted_text_of_a_word_document_is_dropped(read):
    def run(text, properties=""):
        return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"

    namespace = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    styles = """<w:style w:type="character" w:styleId="Quiet"><w:rPr><w:vanish/></w:rPr></w:style>
        <w:style w:type="paragraph" w:styleId="Aside"><w:rPr><w:vanish w:val="1"/></w:rPr></w:style>
        <w:style w:type="paragraph" w:styleId="Note"><w:basedOn w:val="Aside"/></w:style>"""
    body = f"""<w:p>{run("A")}{run("x", "<w:vanish/>")}{run("x", '<w:rStyle w:val="Quiet"/>')}
        <w:del>{run("x")}</w:del><w:moveFrom>{run("x")}</w:moveFrom><w:ins>{run("B")}</w:ins></w:p>
        <w:p><w:pPr><w:pStyle w:val="Note"/></w:pPr>{run("x")}{run("C", '<w:vanish w:val="0"/>')}</w:p>
        <w:p><w:pPr><w:rPr><w:vanish/></w:rPr></w:pPr>{run("D")}</w:p>"""
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("word/styles.xml", f"<w:styles {namespace}>{styles}</w:styles>")
        archive.writestr("word/document.xml", f"<w:document {namespace}><w:body>{body}</w:body></w:document>")
    assert read(packed.getvalue(), ".docx")[0].text == "AB\n\nC\n\nD"


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("A\n\n<div hidden>\n\n<div>x</div>\n\n# x\n</div>\nB", "A\n\nB"),
        ('A <span style="display: none">x</span>B <i class="hidden">x</i>C', "A B C"),
        ("<div style={{display: 'none'}}>x</div>\nB", "B"),
        ("<script setup>\nlet x = '<script>'\n\nx < 2\n</script>\n<STYLE>x {}</STYLE>\nB", "B"),
        ("<p hidden>x\n\nB", "\nB"),
        ('<a title="b" <!-- x -->>B</a>', '<a title="b" >B</a>'),
    ],
)
def test_hidden_elements_are_dropped(text, seen, read):
    assert visible_markdown(text) == seen
    assert "x" not in read(text, ".md")[0].text


@pytest.mark.parametrize(
    "text",
    [
        "Add a <script> tag.\n\nLike this:\n\n```\n<script>a</script>\n```",
        "`<div hidden>a</div>`\n\n    <script>a</script>\n",
        '<input type="hidden"> A\n<img hidden src="a.png"> B <i aria-hidden="true" /> C',
        '<div title="hidden fees" style="overflow: hidden; border: none">A</div>',
        '<b aria-controls="a">Why?</b>\n<div id="a" hidden>A</div>\n<div role="tabpanel" hidden>B</div>',
        "<Tab hidden>A</Tab>",
    ],
)
def test_elements_that_a_reader_can_see_stay(text):
    assert visible_markdown(text) == text
