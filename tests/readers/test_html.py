from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from twofold import InvalidInput
from twofold.ingest.readers.html_page import read_html

SITE = """<html><head><title>Refunds | Acme</title><base href="/help/"><link rel="canonical" href="refunds">
<meta name="ROBOTS" content="noindex, follow"><script>var x = "<p>script</p>"</script></head><body>
<header><a href="/">Acme</a> Help centre</header><div class="cookieBanner">We value your privacy. Accept all</div>
<div><a href="a">Accounts</a> <a href="b" rel="nofollow">Billing</a></div>
<ol class="breadcrumbs"><li>Home<li>Billing</ol><h1>Refunds</h1>
<ul><li><a href="#a">One</a><li><a href="#b">Two</a><li><a href="#c">Three</a></ul>
<p>Money goes back to the card.<span hidden>secret</span><span style="display: none">secret</span></p>
<section id="navigation"><h2>Navigation</h2><p>Use the menu.</p></section>
<div><a href="z">« Previous</a> <a href="mailto:a@b.example">Next »</a></div><footer>© Acme</footer></body></html>"""


def markdown(html):
    return read_html(html.encode()).markdown


def test_only_the_main_content_is_kept():
    assert markdown(SITE) == "# Refunds\n\nMoney goes back to the card.\n\n## Navigation {#navigation}\n\nUse the menu."


def test_a_crawler_learns_of_the_whole_page():
    page = read_html(SITE.encode(), "https://acme.example/x/y")
    assert (page.title, page.noindex, page.nofollow) == ("Refunds", True, False)
    assert page.canonical == "https://acme.example/help/refunds"
    links = [link.removeprefix("https://acme.example") for link in page.links if "#" not in link]
    assert links == ["/", "/help/a", "/help/z"]


def test_a_refresh_and_a_password_field_are_noticed():
    html = b"<meta http-equiv=Refresh content=\"0; URL='/new'\"><a href='http://['>x</a><input type=PASSWORD>"
    page = read_html(html, "http://h/old")
    assert (page.refresh, page.has_password_field, page.links) == ("http://h/new", True, ())


@pytest.mark.parametrize(
    "html",
    [
        '<h2 id="x">Fees<a href="#x">¶</a></h2>',
        '<h2><a name="x"></a>Fees</h2>',
        '<a name="x"></a><h2>Fees</h2>',
        '<div id="x"><div><h2>Fees</h2></div></div>',
        '<dl><dt id="x"><code>Fees</code></dt></dl>',
    ],
)
def test_a_heading_keeps_its_real_anchor(html):
    assert markdown(html) == "## Fees {#x}"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<pre><code class="language-sh">a\n  ```<br>b</code></pre>', "````sh\na\n  ```\nb\n````"),
        ("<ol start=3><li>a<ul><li>b</ul><li>c</ol>", "3. a\n\n   - b\n4. c"),
        ("<dl><dt>Seat<dd>One person.</dl>", "**Seat**\n\nOne person."),
        ('<div class="note"><h3>Note</h3>Mind it.</div>', "**Note**\n\nMind it."),
        ("<table><tr><td><h1>Fees</h1><td>None.<tr><td>a<td>b</table>", "# Fees\n\nNone.\n\na\n\nb"),
        ('<h3><button aria-controls="p">Why</button></h3><div id="p" hidden>So.</div>', "### Why\n\nSo."),
        ("<body><p>a</p></body></html><p>b</p>", "a\n\nb"),
        ("", ""),
        (
            "<table><tr><th>A<th>B<tr><td rowspan=2>x|y<td><p>1<p>2<tr><td>3</table>",
            "| A | B |\n| --- | --- |\n| x\\|y | 1 2 |\n| x\\|y | 3 |",
        ),
    ],
)
def test_structure_becomes_markdown(html, expected):
    assert markdown(html) == expected


@settings(deadline=None, max_examples=300)
@given(st.lists(st.lists(st.sampled_from([*"#>-+*_=`~|:[]()<!&;\\.1a {}", "---", "amp"])).map("".join), max_size=3))
def test_text_never_becomes_structure(lines):
    written = markdown(f"<p>{'<br>'.join(map(escape, lines))}</p>")
    tokens = MarkdownIt("commonmark").enable("table").parse(written)
    assert [token.type for token in tokens] in ([], ["paragraph_open", "inline", "paragraph_close"])
    shown = "".join(child.content or " " for token in tokens for child in token.children or [])
    assert shown.split() == " ".join(lines).split()


@pytest.mark.parametrize(
    ("content", "charset", "text"),
    [
        ("<meta charset=shift_jis><p>返金".encode("shift_jis"), None, "返金"),
        ("<p>Возврат".encode("cp1251"), "windows-1251", "Возврат"),
        ("<p>“café”".encode("cp1252"), "ISO-8859-1", "“café”"),
        ("<meta charset=utf-8><p>café".encode("utf-16"), "nonsense", "café"),
    ],
)
def test_a_declared_encoding_is_honoured(content, charset, text):
    assert read_html(content, charset=charset).markdown == text


def test_front_matter_above_html_restricts_it(read):
    (page,) = read("---\ngroups: hr\n---\n<p>Pay</p>", ".HTML")
    assert (page.text, page.groups) == ("Pay", ("hr",))


def test_deep_nesting_is_refused_and_never_cut_off():
    assert markdown("<div>" * 190 + "end") == "end"
    with pytest.raises(InvalidInput, match="nested more than 200 deep"):
        markdown("<div>" * 100_000 + "end")
