import pytest

from twofold.ingest.readers.html_page import read_html
from twofold.ingest.readers.reading import ALL_IN_ONE, INDEX, SOURCE_LISTING, TAG_LIST


def markdown(html):
    return read_html(html.encode()).markdown


@pytest.mark.parametrize("tag", ["main", "article", "section", "my-app"])
def test_a_page_needs_no_body_tag(tag):
    page = read_html(f"<!doctype html><title>Oars</title><{tag}><p>Row.</p></{tag}> Rest.<p>Land.".encode())
    assert page.title == "Oars"
    assert page.markdown == ("Row." if tag == "main" else "Row.\n\nRest.\n\nLand.")


@pytest.mark.parametrize(
    "html",
    [
        "<button>Can I moor?</button><div hidden>At dusk.</div>",
        '<button class="accordion">Mooring</button><div class="panel" style="display:none">At dusk.</div>',
        '<h3>Mooring</h3><div class="accordion-body d-none">At dusk.</div>',
        '<div class="faq"><h3>Can I moor?</h3><p hidden>At dusk.</p></div>',
        '<div><button aria-expanded="false">Mooring</button></div><div aria-hidden="true">At dusk.</div>',
        '<a data-toggle="collapse" href="#m">Mooring</a><hr><div id="m" hidden>At dusk.</div>',
        '<span onclick="show(\'m\')">Mooring</span><hr><div id="m" hidden>At dusk.</div>',
    ],
)
def test_an_accordion_is_read_with_its_question(html):
    assert markdown(html).endswith("\n\nAt dusk.")
    assert "moor" in markdown(html).lower()


@pytest.mark.parametrize(
    "html",
    [
        "<h3>Can I moor?</h3><div hidden>secret</div>",
        '<div class="faq"><h2>Mooring</h2><div hidden>secret</div></div>',
        '<div class="faq"><h3 class="toggle">Why?</h3><p>So.</p><div hidden>secret</div></div>',
        '<button>Why?</button><div hidden>So.</div><div class="answer" hidden>secret</div>',
        '<button>Why?</button><div class="staff-note" hidden>secret</div>',
        "<button>Send</button><div hidden>secret</div>",
        '<button class="toggle" data-target="#menu">Menu</button><div hidden>secret</div>',
        '<a href="#m">Mooring</a><div id="m" hidden>secret</div>',
        '<div class="tab-content" hidden>secret</div>',
        '<div class="tabs"><button>A</button><button>B</button></div><div class="c">a</div><div hidden>secret</div>',
        '<div class="tabs"><b>A</b><b>B</b></div><p class="c" id="a">a<p class="c" hidden>secret<p class="c" id="b">b',
        "<table><tr><td>a<td><span hidden aria-label=secret>secret</span><tr><td>b<td>c</table>",
        '<p>Fees<span class="sr-only">secret</span></p>',
        '<div hidden id="S:0">secret</div><template id="B:0"></template><script>$RC("B:1","S:1")</script>',
    ],
)
def test_what_no_reader_can_open_stays_out(html):
    assert "secret" not in markdown(html)


@pytest.mark.parametrize(
    "html",
    [
        '<div class="tabbed-set"><input id="a"><input id="b"><div class="tabbed-labels"><label for="a">Sail</label>'
        '<label for="b">Motor</label></div><div class="tabbed-content"><div>Hoist.</div><div>Start.</div></div></div>',
        '<ul role="tablist"><li role="tab">Sail<li role="tab">Motor</ul>'
        '<div><div role="tabpanel">Hoist.</div><div role="tabpanel" hidden>Start.</div></div>',
        '<input><label class="sd-tab-label">Sail</label><div>Hoist.</div>'
        '<input><label class="sd-tab-label">Motor</label><div>Start.</div>',
        '<ul class="nav nav-tabs"><li><a href="#b">Motor</a><li><button data-bs-target="#a">Sail</button></ul>'
        '<div class="tab-content"><div id="a">Hoist.</div><div id="b" hidden>Start.</div></div>',
        '<nav><div role="tablist"><button aria-controls="a">Sail</button><button aria-controls="b">Motor</button></div>'
        '</nav><section id="a">Hoist.</section><section id="b" hidden>Start.</section>',
        '<div><button class="tab-btn">Sail</button><button class="tab-btn">Motor</button></div>'
        '<div data-pane="1">Hoist.</div><div data-pane="2" class="hidden">Start.</div>',
    ],
)
def test_each_tab_has_its_label_above_it(html):
    assert markdown(html) == "**Sail**\n\nHoist.\n\n**Motor**\n\nStart."


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('<svg aria-label="Fitted"></svg>', "Fitted"),
        ("<span><svg><title>Fitted</title></svg></span>", "Fitted"),
        ('<i aria-hidden="true">x</i><b class="visually-hidden">Absent</b>', "Absent"),
        ('<i class="fa fa-check"></i>', "✓"),
        ('Two <b class="sr-only">oars</b>', "Two"),
    ],
)
def test_an_icon_cell_says_what_it_means(cell, text):
    assert markdown(f"<table><tr><th>Part<th>Dinghy<tr><td>Keel<td>{cell}</table>").endswith(f"| Keel | {text} |")


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>Choose <button>Cast off</button>.</p>", "Choose Cast off."),
        ('<p>Tap <svg aria-label="Anchor"></svg> twice.</p>', "Tap Anchor twice."),
        ("<p>Code 12 <button>Copy</button></p><div><button>Print</button></div>", "Code 12"),
        ('<h2>Tides<span class="badge">new</span></h2>', "## Tides new"),
        ("<h2>Tides<div>daily</div>table</h2>", "## Tides daily table"),
        ('<div class="flex"><span>depth</span><span>metres</span></div>', "depth metres"),
        ('<p><a href="a">port</a><a href="b">bow</a><span style="display:block">aft</span></p>', "port bow aft"),
        ('<p><span class="k">depth</span><span class="v">Required</span></p>', "depth Required"),
        (
            '<p><span class="a">star</span><span class="b">board</span> <b>S</b>tern<wbr>Light</p>',
            "starboard SternLight",
        ),
        (
            '<p><code><span class="token tag">ro</span><span class="label">w</span></code> 1<sup>st</sup></p>',
            "`row` 1st",
        ),
    ],
)
def test_a_line_reads_as_it_is_drawn(html, text):
    assert markdown(html) == text


@pytest.mark.parametrize(
    "html",
    [
        '<pre><span class="linenos">1</span>a =\n<span class="linenos">2</span>  7</pre>',
        '<table><tr><td class="linenos"><pre>1\n2</pre><td class="code"><div><pre>a =\n  7</pre></div></table>',
        '<pre><code><table><tr><td class="gutter gl"><pre>1\n2</pre><td><pre>a =\n  7</pre></table></code></pre>',
        "<table><tr><td><pre>8\n9</pre><td><pre>a =\n  7</pre></table>",
        '<pre><span class="ln">1</span>a =\n<span style="user-select:none">2</span>  7</pre>',
        '<pre class="line-numbers"><code>a =\n  7<span class="line-numbers-rows"><span>1</span></span></code></pre>',
        '<pre><code><table><tr><td class="hljs-ln-numbers">1<td class="hljs-ln-code">a =</td></tr>'
        '<tr><td class="hljs-ln-numbers">2<td class="hljs-ln-code">  7</table></code></pre>',
        '<pre><span class="line">a =</span><span class="line">  7</span></pre><div class="line-numbers">1<br>2</div>',
        '<table><tr><td data-line-number="1"><td class="blob-code">a =<tr><td class="blob-num">2'
        '<td class="blob-code">  7</table>',
        '<pre class="linenos"><span class="line-number">1</span>a =\n  <span class="mi">7</span></pre>',
    ],
)
def test_line_numbers_are_not_code(html):
    assert markdown(html) == "```\na =\n  7\n```"


def test_a_listing_keeps_its_title_and_a_numbered_table_its_numbers():
    listing = '<table><tr><th colspan=2>a.py<tr><td class="linenos"><pre>1</pre><td><pre>go()</pre></table>'
    assert markdown(listing) == "a.py\n\n```\ngo()\n```"
    assert "| 2 | `EBUSY` |" in markdown(
        "<table><tr><td>1<td><code>EPERM</code><tr><td>2<td><code>EBUSY</code></table>"
    )


def test_streamed_parts_stand_in_their_places():
    html = """<main><p>One</p><!--$?--><template id="B:0"></template>Wait<!--$--><p>a</p><!--/$-->b<!--/$--><p>Five</p>
    </main><div hidden id="S:3"><p>Two<!-- note --></p><template id="P:1"></template><p>Four</p></div>
    <div hidden id="S:1"><p>Three</p></div><script>$RS("S:1","P:1")</script><script>$RC("B:0","S:3")</script>"""
    assert markdown(html).split() == ["One", "Two", "Three", "Four", "Five"]


def test_a_page_that_only_lists_its_chapters_keeps_the_top_level():
    toc = '<div class="toc"><ul><li><a href="a">Knots</a><ul><li><a href="b">Bowline</a></ul></ul></div>'
    assert markdown(f"<h2>Ropes</h2>{toc}") == "## Ropes\n\n- Knots"
    assert markdown(f"<h2>Ropes</h2>{toc}<p>Coil them.") == "## Ropes\n\nCoil them."
    assert markdown(f"{toc}<h2>Ropes</h2>") == "## Ropes"


LINKS = '<ul><li><a href="a">Reefing the sail</a> (2)<li><a href="b">Bailing</a></ul>'
CHAPTERS = "<h1>Hull</h1><p>Wood.<h1>Mast</h1><p>Tall.<h1>Keel</h1><p>Deep."


@pytest.mark.parametrize(
    ("path", "html", "kind"),
    [
        ("genindex-R.html", f"<h1>Index</h1>{LINKS}", INDEX),
        ("words/", f'<h1>Index</h1><div class="genindex-jumpbox">{LINKS}</div>', INDEX),
        ("_modules/boat.html", "<h1>boat</h1><pre>def row(): return 1</pre>", SOURCE_LISTING),
        ("tags/storm/", f"<h1>storm</h1>{LINKS}", TAG_LIST),
        ("tags/storm/", '<h1>storm</h1><article><h2><a href="a">Reefing</a></h2><p>Do it early.</article>', TAG_LIST),
        ("print.html", CHAPTERS, ALL_IN_ONE),
        ("_print/index.html", CHAPTERS, ALL_IN_ONE),
        ("print.html", "<h1>Charts</h1><p>Use waterproof paper.", ""),
        ("print.html", f"<h1>Printing</h1>{CHAPTERS}", ""),
        ("tags/index.html", f"<h1>Tags</h1><p>Tags sort trips.{LINKS}", ""),
        ("_modules/boat.html", "<h1>Modules</h1><p>A module is a part of the hull.", ""),
        ("manual.html", CHAPTERS, ""),
        ("storms.html", f"<h1>Storms</h1>{LINKS}", ""),
    ],
)
def test_a_generated_page_is_told_from_a_real_one(path, html, kind):
    assert read_html(html.encode(), page_id=f"site/{path}").generated == kind


def test_a_built_folder_hides_generated_pages_and_keeps_search_tags(kb, tmp_path):
    (site := tmp_path / "site" / "_sources").mkdir(parents=True)
    (site / "a.rst.txt").write_text("Reefing shortens the sail.")
    (site.parent / "print.html").write_text(CHAPTERS)
    head = '<html lang="nl"><meta name="Description" content="Less sail"><meta name="keywords" content="gale, wind">'
    (site.parent / "a.html").write_text(f"{head}<p>Reefing shortens the sail.")
    assert kb.index(site.parent).hidden == {"site/print.html": ALL_IN_ONE, "site/_sources/a.rst.txt": SOURCE_LISTING}
    expected = {"language": "nl", "description": "Less sail", "keywords": ["gale", "wind"]}
    assert expected.items() <= kb.page("site/a.html").metadata.items()
