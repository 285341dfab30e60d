import io
from zipfile import ZipFile

import pytest

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml"'
)
LEVELS = "".join(f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="decimal"/></w:lvl>' for n in (0, 1))
NUMBERING = f"""<w:abstractNum w:abstractNumId="0">{LEVELS}</w:abstractNum>
    <w:abstractNum w:abstractNumId="1"><w:lvl w:ilvl="0"><w:numFmt w:val="bullet"/></w:lvl></w:abstractNum>
    <w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
    <w:num w:numId="2"><w:abstractNumId w:val="0"/>
      <w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>
    <w:num w:numId="3"><w:abstractNumId w:val="1"/></w:num>"""


def docx_of(body, **parts):
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, xml in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {NAMESPACES}>{xml}</w:{name}>")
    return packed.getvalue()


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(text, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{run(text)}</w:p>"


def numbered(name=1, depth=0):
    return f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{name}"/></w:numPr>'


def style(name, inner):
    return f'<w:style w:type="paragraph" w:styleId="{name}">{inner}</w:style>'


def styled(text, name):
    return paragraph(text, f'<w:pStyle w:val="{name}"/>')


def math(tag, **parts):
    inner = (f"<m:{n}>{x if '<' in x else f'<m:r><m:t>{x}</m:t></m:r>'}</m:{n}>" for n, x in parts.items())
    return f"<m:{tag}>{''.join(inner)}</m:{tag}>"


def test_check_boxes_show_their_state(read):
    control = '<w:sdt><w:sdtPr><w14:checkbox><w14:checked w14:val="1"/></w14:checkbox></w:sdtPr></w:sdt>'
    field = """<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:default w:val="0"/></w:checkBox>
        </w:ffData></w:fldChar></w:r><w:r><w:instrText>FORMCHECKBOX</w:instrText></w:r>
        <w:r><w:fldChar w:fldCharType="end"/></w:r>"""
    body = f"<w:p>{control}{run(' Towels')}</w:p><w:p>{field}{run(' Sheets')}</w:p>"
    assert read(docx_of(body), ".docx")[0].text == "☒ Towels\n\n☐ Sheets"


@pytest.mark.parametrize(
    ("equation", "text"),
    [
        (math("f", num="a+b", den="2"), "(a+b)/2"),
        (math("sSup", e=math("d", e="1+r"), sup="n-1"), "(1+r)^(n-1)"),
        (math("rad", deg="", e=math("sSub", e="v", sub="0")), "√v_0"),
        (math("func", fName="log", e="x"), "log x"),
        (
            "<m:r><m:t>y</m:t></m:r><m:r><w:rPr><w:vanish/></w:rPr><m:t>x</m:t></m:r><w:del><m:r><m:t>x</m:t></m:r></w:del>",
            "y",
        ),
    ],
)
def test_an_equation_is_a_line_of_text(read, equation, text):
    body = f"<w:p>{run('Use ')}<m:oMathPara><m:oMath>{equation}</m:oMath></m:oMathPara>{run(' here')}</w:p>"
    assert read(docx_of(body), ".docx")[0].text == f"Use {text} here"


def test_items_have_the_numbers_that_word_shows(read):
    body = [
        paragraph("A", numbered()),
        paragraph("a", numbered(depth=1)),
        styled("B", "Step"),
        paragraph("Note"),
        paragraph("C", numbered()),
        paragraph("Dot", numbered(3)),
        paragraph("D", numbered()),
        paragraph("Anew", numbered(2)),
        paragraph("On", numbered(2)),
    ]
    styles = style("List", f"<w:pPr>{numbered()}</w:pPr>") + style("Step", '<w:basedOn w:val="List"/>')
    text = read(docx_of("".join(body), numbering=NUMBERING, styles=styles), ".docx")[0].text
    assert " ".join(text.split()) == "1. A 1. a 2. B Note 3. C - Dot 4. D 1. Anew 2. On"


def test_a_heading_is_what_stands_in_the_outline(read):
    styles = [
        style("Kop2", '<w:name w:val="heading 2"/>'),
        style("Clause", '<w:basedOn w:val="Kop2"/>'),
        style("Contents", '<w:basedOn w:val="Kop2"/><w:pPr><w:outlineLvl w:val="9"/></w:pPr>'),
        style("Own", '<w:pPr><w:outlineLvl w:val="0"/></w:pPr>'),
        style("Loop", '<w:basedOn w:val="Loop"/>'),
    ]
    body = "".join(styled(name, name) for name in ("Own", "Clause", "Contents", "Loop"))
    assert read(docx_of(body, styles="".join(styles)), ".docx")[0].text == "# Own\n\n## Clause\n\nContents\n\nLoop"


def test_the_ids_of_headers_and_footers_are_keywords(read):
    header = f"<w:p>{run('Form HK')}<w:r><w:noBreakHyphen/></w:r>{run('204')}{run(' XX-99', '<w:vanish/>')}</w:p>"
    docx = docx_of(paragraph("Air the room."), hdr=header, ftr=paragraph("Page 1 of 12, 2025-03-01, no. 880417"))
    (page,) = read(docx, ".docx")
    assert (page.text, page.metadata) == ("Air the room.", {"keywords": ["HK-204", "880417"]})


def test_struck_text_is_marked_however_it_is_struck(read):
    struck = ("<w:strike/>", "<w:dstrike/>", '<w:rStyle w:val="Void"/>', '<w:strike w:val="0"/>')
    body = "".join(f"<w:p>{run('old', properties)}{run(', new')}</w:p>" for properties in struck)
    unstruck = run(", new", '<w:dstrike w:val="0"/>')
    body += f'<w:p><w:pPr><w:pStyle w:val="Void"/></w:pPr>{run("old")}{unstruck}</w:p>'
    styles = style("Struck", "<w:rPr><w:dstrike/></w:rPr>") + style("Void", '<w:basedOn w:val="Struck"/>')
    paragraphs = read(docx_of(body, styles=styles), ".docx")[0].text.split("\n\n")
    assert paragraphs == ["~~old~~, new"] * 3 + ["old, new", "~~old~~, new"]
