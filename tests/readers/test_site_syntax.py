"""Markdown that was written for a site generator is read as the site shows it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twofold.ingest.options import Columns
from twofold.ingest.readers import read_pages
from twofold.text.plain import MISSING_INCLUDE

FENCE = "```sh\n# oil it\n\n  oil --all\n```"


def paragraphs(*texts):
    return "\n\n".join(texts)


def indented(text, by=4):
    return re.sub(r"(?m)^(?=.)", " " * by, text)


@pytest.fixture
def shown(read):
    return lambda text, suffix=".md": read(text, suffix)[0].text.strip()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "form",
    [
        '<Tabs>\n  <TabItem label="Road">\n{4}\n  </TabItem>\n  <TabItem value="Hill">Shift.</TabItem>\n</Tabs>',
        "<Tabs items={{['Road', 'Hill']}}>\n<Tabs.Tab>\n{0}\n</Tabs.Tab>\n<Tabs.Tab>Shift.</Tabs.Tab>\n</Tabs>",
        '{{{{< tabs name="x" >}}}} {{{{% tab Road %}}}}\n{0}\n{{{{% /tab %}}}} {{{{< tab\n  name="Hill" >}}}}Shift.'
        "{{{{< /tab >}}}}{{{{< /tabs >}}}}",
        '{{% tabs %}}\n{{% tab title="Road" %}}\n{0}\n{{% endtab %}}\n{{% tab label="Hill" %}}\nShift.\n{{% /tab %}}',
        '=== "Road"\n\n{4}\n\n===+ "Hill"\n    Shift.',
        '!!! tip "Road"\n{4}\n\n???+ note inline end "Hill"\n\n    Shift.',
        "//// tab | Road\n{0}\n////\n\n/// details | Hill\n    open: true\nShift.\n///",
        ":::tip[Road]\n{0}\n:::\n::: details Hill\nShift.\n:::",
        "::: tabs\n== Road\n{0}\n== Hill\nShift.\n:::",
        '::: {{.callout-note title="Road"}}\n{0}\n:::\n\n:::{{dropdown}} Hill\n:open:\nShift.\n:::',
        "`````{{tab-set}}\n````{{tab-item}} Road\n:sync: r\n\n{0}\n````\n````{{tab-item}} Hill\nShift.\n````\n`````",
    ],
)
def test_tabs_and_boxes_keep_their_labels_above_ordinary_text(shown, form, line_end):
    body = paragraphs("Pedal.", "- one\n  - two", FENCE)
    text = form.format(*(indented(body, by) for by in range(5))).replace("\n", line_end)
    assert shown(text) == paragraphs("**Road**", body, "**Hill**", "Shift.")


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        (
            "import B from '@site/b';\nimport {\n  A,\n} from 'a'\nexport const b = {\n  c: 1,\n}\n\n<A />Ring.",
            "Ring.",
        ),
        ('{% include box.html content="Mind the `gap`." title=page.x %}', "Mind the `gap`."),
        ('{{< figure src="a.png" caption="The rear hub" >}}', "The rear hub"),
        ('Each {{< term text="spoke" id="s" >}} is <Tip text="thin" />.', "Each spoke is thin."),
        ('<Card href="/a" blurb="Fits all our frames" className="a b c" />', "Fits all our frames"),
        ('{% hint style="info" %}\nDry it.\n{% endhint %}', "Dry it."),
        ("{% if a %}Left{% else %}Right{% endif %} {{ a.b }}turn", "Left Right turn"),
        ("| a |\n|---|\n{% for b in c %}\n| d |\n{% endfor %}", "| a |\n|---|\n| d |"),
        (
            "---\nbike: Tern\n---\n# {{ page.bike }}\n[a]({{ site.url }}/a) [b]({{ '/b' | relative_url }})",
            "# Tern\n[a](/a) [b](/b)",
        ),
        ('[Gears]({{< relref "gears.md" >}})', "[Gears](gears.md)"),
        ("{% raw %}Type {{ a }}, {% b %} or {# c #}.{% endraw %}", "Type {{ a }}, {% b %} or {# c #}."),
        ("Type {{</* bell */>}}.", "Type {{< bell >}}."),
        (
            '{{< highlight html "linenos=table" >}}\n<!-- {{ a }} -->\n{{< /highlight >}}',
            "```html\n<!-- {{ a }} -->\n```",
        ),
        ("1. Oil:\n   {% highlight sh %}\n   # a\n   {% endhighlight %}", "1. Oil:\n\n   ```sh\n   # a\n   ```"),
        ("1. Oil.\n\n    !!! note\n\n        Thinly.\n\n2. Ride.", "1. Oil.\n\n   **Note**\n\n   Thinly.\n\n2. Ride."),
        ("!!! note\n\n    Run:\n\n        # oil", "**Note**\n\nRun:\n\n        # oil"),
        ("::: code-group\n```sh [npm]\nnpm i\n```\n:::", "**npm**\n\n```sh [npm]\nnpm i\n```"),
        ("{{< a >}}\n\n    {{< tab B >}}\n\n    C\n\n    {{< /tab >}}\n{{< /a >}}", "**B**\n\nC"),
        ('| a | <Yes /> | <Icon name="cross" /> | {{< no >}} |', "| a | Yes | cross | no |"),
        (":material-bike:{ .lg } Ride{% include a.html content=b %}", f"Ride\n\n{MISSING_INCLUDE}"),
        ("import C from 'c'\n\n<C>{`# a\nb`}</C>\n\nD{' '}E{props.f}", "```\n# a\nb\n```\n\nD E"),
        ('{{% option name="a/b" default=3 %}} Gears. {{% /option %}}', "**a/b**\n\nDefault: 3\n\nGears."),
        ('{{% tab "On/off" %}}\nPress.\n{{% /tab %}}', "**On/off**\n\nPress."),
        ("> [!TIP]- Chains\n> Oil them.", "> **Tip:** Chains\n> Oil them."),
        ("(hubs)=\n% unseen\nSee {ref}`the hubs <hubs>` and {func}`spin`.", "See the hubs and `spin`."),
        ("```{code-block} sh\n# a\n```\n\n```{note}\nDry.<!-- x -->\n```", "```sh\n# a\n```\n\n**Note**\n\nDry."),
        ('[a](b){: target="_blank" } ![c](d){ width=50% } *e*{.f}\n{: .note }', "[a](b) ![c](d) *e*"),
        (
            "## A { #a .b }\n## B\n{: #b}\n## C {% #c %}\n## D {.d}\nE {#e}\n---",
            "## A {#a}\n## B {#b}\n## C {#c}\n## D\nE {#e}\n---",
        ),
        ('## Hubs <Badge text="new" />\nSpin.', "## Hubs\n\nnew\nSpin."),
        ("[[Rear hub]], [[parts/chain|chains]], [[Hub#Care]] ![[a.png]]", "Rear hub, chains, Hub > Care"),
        (
            "[Hubs][], [oil][O] and [hubs], not [this].\n\n[hubs]:\n  /hubs\n[o]: /oil 'Oil'",
            "[Hubs](/hubs), [oil](/oil) and [hubs](/hubs), not [this].",
        ),
        (
            '<div class="a" markdown>\n<abbr title="bottom bracket">BB</abbr> <span>care</span>\n</div>',
            "BB (bottom bracket) care",
        ),
        ("A{# x #}B{#x#}C{{/* x */}}D{{- /* x */ -}}E{% # x %}F{{< comment >}}x{{< /comment >}}G", "ABCDEFG"),
        ("A %%x y%% B\n\n%%\nx\n\n# x\n%%\nC\n\n{# x\n\nx #}\nD\n\n%% E", "A  B\n\nC\n\nD"),
    ],
)
def test_syntax_gives_way_to_its_words(shown, text, seen):
    assert shown(text) == seen


@pytest.mark.parametrize(
    "text",
    [
        "Pass a List<String>, a Map<K, V>, <YOUR_KEY> or <Your Name>, and press <Enter>. <br/>",
        "Write {{name}} or {{ ticket.id }}, and we fill it in. Call GET /bikes/{id} with {#} or ${#a[@]}.",
        "It is 100%% sure, and 50%% off.\n\nHello %%FIRST_NAME%% %%last_name%%.\n\nfor %%i in (*) do echo %%i",
        "Write %% for a percent sign.\n\nSo %% is one.",
        "import tariffs are high\n\nexport default settings first\n\nimport a from 'left-pad'",
        "Mark it [[nodiscard]], test [[ -f a ]], pass [[1, 2]] or [[on|off]].",
        "Title\n===\n\n!!! Do not ride !!!\n\n/// <summary>\n\n[Enter]: confirms\n\n% of riders",
        "`{{< a >}}` and ``<B />``\n\n```\n{% if a %}\n:::tip\n{# a #}\n```\n\n    !!! note\n    <B />",
        '<Location "/a">\n  Deny\n</Location>',
        "<pre>\n  {% a %}\n    b\n</pre>",
        'Broken {{< a b="c and {% d and <E f={ stay.',
        r"Escaped \{% a %} and \<B />.",
    ],
)
def test_code_and_prose_that_only_looks_like_syntax_stay(shown, text):
    assert shown(text) == text


@pytest.mark.parametrize(
    "include",
    [
        '--8<-- "a.md"',
        "--8<--\na.md\n--8<--",
        '```py\n--8<-- "a.py"\n```',
        "{* ../a.py hl[1] *}",
        "{!a.md!}",
        "{% include a.html %}",
        "{% include-markdown 'a.md' %}",
        "<<< @/a.js{2}",
        "<!--@include: ./a.md-->",
        "import A from './_a.mdx';\n\n<A />",
        '{{% readfile file="a.md" %}}',
        "{{#include a.rs}}",
        "```{literalinclude} a.py\n:lines: 1-3\n```",
        "[!INCLUDE [a](a.md)]",
        "![[Other note]]",
    ],
)
def test_an_include_is_counted_and_leaves_only_a_comment(reading, include):
    read = reading(paragraphs("Before.", include, "After."), ".md")
    assert (read.pages[0].text.split(), read.includes) == (["Before.", *MISSING_INCLUDE.split(), "After."], 1)


@pytest.mark.parametrize(
    "include", ["{% include a.html %}", '{{< readfile "a.md" >}}', "[!INCLUDE [a](a.md)]", "![[Note]]"]
)
@pytest.mark.parametrize(
    "block", ["Set it to @ first,\nand save.", "# Limits @", "- Use @ here.", "| a | b |\n|-|-|\n| 1 @ | 2 |"]
)
def test_an_include_within_a_line_is_marked_below_its_block(reading, include, block):
    read = reading(paragraphs(block.replace("@", include), "After."), ".md")
    blocks = [part.split() for part in read.pages[0].text.split("\n\n")]
    assert (blocks, read.includes) == ([block.replace("@", "").split(), MISSING_INCLUDE.split(), ["After."]], 1)


@pytest.mark.parametrize(
    "include",
    [
        ".. include:: a",
        ".. literalinclude:: a.py\n   :lines: 1",
        ".. raw:: html\n   :file: a",
        ".. csv-table::\n   :file: a",
    ],
)
def test_an_include_in_rst_leaves_only_a_comment(reading, include):
    read = reading(paragraphs("Before.", include, "After."), ".rst")
    assert (read.pages[0].text.split(), read.includes) == (["Before.", *MISSING_INCLUDE.split(), "After."], 1)


def test_generated_reference_is_counted_and_keeps_its_name(reading):
    read = reading("::: bikes.Hub\n    options:\n      members: [spin]\n\nAfter.", ".md")
    assert (read.pages[0].text, read.includes) == (f"`bikes.Hub`\n\n{MISSING_INCLUDE}\n\nAfter.\n", 1)


def test_rst_counts_its_includes(reading):
    text = ".. include:: a\n\n.. tab:: A\n\n   .. literalinclude:: a\n\n.. autoclass:: Hub\n\n::\n\n   .. include:: b"
    assert reading(text, ".rst").includes == 3


def test_rst_keeps_a_term_apart_from_its_classifiers(shown):
    assert "spokes : int : optional" in shown("spokes : int : optional\n    How many.\n", ".rst")


PIECES = [
    "\n",
    "\n\n",
    "    ",
    "> ",
    "- ",
    "# ",
    "`",
    "```",
    "```{note}",
    "<A>",
    "</A>",
    '<A b="',
    "{{< a >}}",
    "{{< /a >}}",
]
PIECES += [
    "{% ",
    " %}",
    "{{",
    "}}",
    "{",
    "}",
    ":::",
    "!!! a",
    "///",
    "[a]",
    "[a]: /b",
    "[[",
    "]]",
    "{#a}",
    "\ufdd00\ufdd2",
]
PIECES += [
    "{% raw %}",
    "{% endraw %}",
    "{% highlight a %}",
    "{% endhighlight %}",
    "<code>",
    "</code>",
    "{a}",
    "\r",
    "$",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from([".md", ".mdx"]))
def test_any_mix_of_syntax_is_read_and_keeps_the_text_before_it(pieces, suffix):
    text = read_pages("f", f"Start.\n\n{''.join(pieces)}<A />".encode(), suffix, Columns()).pages[0].text
    assert text.startswith("Start.") and not re.search("[\ufdd0-\ufdd3]", text)
