"""Lines that open a box or a tab, or that include a file: `!!!`, `===`, `:::`, `///`, `> [!NOTE]` and the like."""

import re

from twofold.ingest.readers.markdown.site.arguments import words_in
from twofold.ingest.readers.markdown.site.source import BREAK, INLINE_INCLUDE, ITEM, Source, fills_line, label

# A box of these kinds shows its kind when it has no title. Other kinds only arrange what they hold.
_ADMONITION = (
    "note|tip|hint|info|important|attention|caution|warning|danger|error|success|check|question|example|bug|failure"
    "|abstract|quote|details|seealso|todo|deprecated|versionadded|versionchanged"
)
_INCLUDING = r"(?:literal)?include|auto[\w-]++"
_WITHOUT_TEXT = rf"{_INCLUDING}|toctree|contents|index"
# The MyST directives that hold markdown. Any other may hold code, and stays a fence.
TEXT_DIRECTIVE = re.compile(
    rf"""\{{(?:{_ADMONITION}|{_WITHOUT_TEXT}|admonition|(?:group-)?tabs?|(?:tab|grid|card|button)-[\w-]++|grid|card
    |dropdown|toggle|figure|image|margin|sidebar|topic|epigraph|glossary|(?:list-)?table|only|container|div|rubric
    |\w++:\w++)\}}""",
    re.VERBOSE,
)
INCLUDE = re.compile(
    r"""-++8<-++[ ]++\S.*+ | \{\*[ ]++[^\s*]++.*\*\} | \{!>?[ ]*+[^\s!]++.*!\} | <<<[ ]++[@.\w]*+[/.].*+
    | \{\{\#(?:include|rustdoc_include|playground)[ ].*\}\}""",
    re.VERBOSE,
)
_LEAD = rf"^(?P<lead>(?P<indent>[ \t]*+)[ \t>]*+(?:{ITEM})*+)"
_INCLUDES = re.compile(
    rf"""{_LEAD}(?:(?:{INCLUDE.pattern})[ \t]*+$ | -++8<-++\n(?P<files>(?:[ \t]*+[\w;./][^\s]*+\n)++)[ \t]*+-++8<-++$)
    | \[!(?i:include|code[\w-]*+)[ ]?\[[^\[\]\n]*+\]\([^()\n]*+\)\]""",
    re.VERBOSE | re.M,
)
_MKDOCS = re.compile(
    rf"""{_LEAD}(?:(?:!!!|\?\?\?\+?)[ ]*+(?P<kind>\w[\w -]*+)|===[+!]{{0,2}}[ ]++(?="))(?:"(?P<title>.*)")?[ \t]*+$""",
    re.M,
)
_ALERT = re.compile(
    r"^(?P<lead>[ \t]*+>[ \t>]*+)\[!(?P<kind>[\w-]++)(?P<more>[ |][^\[\]\n]*+)?\][+-]?(?!\()[ ]*+", re.M
)
_COLONS = re.compile(
    rf"""{_LEAD}:{{3,}}+[ ]*+(?:\{{(?P<directive>[\w:-]++)\}}|(?P<kind>[^\W\d][\w.-]*+))?(?P<title>.*+)
    (?P<options>(?:\n[ \t]*+:[\w-]++:(?:[ ].*+)?$)*+)""",
    re.VERBOSE | re.M,
)
_WITHOUT_BODY = re.compile(
    rf"^[ \t]*+:{{3,}}+\{{(?P<kind>{_WITHOUT_TEXT})\}}.*+(?:\n(?![ \t]*+:::).*+)*+\n[ \t]*+:{{3,}}+[ \t]*+$", re.M
)
_AUTODOC = re.compile(
    r"^:::[ ](?P<name>\w++(?:[.:]\w++)*+)[ \t]*+$(?:\n++[ \t]++\w++:.*+(?:\n++[ \t]++\S.*+)*+)?", re.M
)
_SLASHES = re.compile(
    rf"""{_LEAD}/{{3,}}+(?:[ ]*+(?P<kind>[\w-]++)[ ]*+(?:\|(?P<title>.*+))?
    (?:\n(?P=indent)[ ]{{4}}[\w-]++:.*+)*+)?[ \t]*+$""",
    re.VERBOSE | re.M,
)
_COLONS_END, _SLASHES_END = (re.compile(rf"^[ \t>]*+{mark}{{3,}}+[ \t]*+$", re.M) for mark in ":/")
_TAB_IN_COLONS = re.compile(r"^([ \t]*+)(?:==|@tab(?::active)?)[ ]++(\w.*+)", re.M)
_MYST_TARGET = re.compile(r"^\([\w:./ -]++\)=[ \t]*+$", re.M)
_CONTENTS = re.compile(r"^(?:\[TOC\]|\[\[_?(?i:toc)_?\]\]|(?:[-*]|1\.)[ ].{1,80}+\n[ ]*+\{:[ ]?toc\})[ \t]*+$", re.M)


def without_markers(text: str, source: Source) -> str:
    def include(found: re.Match[str]) -> str:
        source.includes += len(found["files"].split()) if found["files"] else 1
        if found["lead"] is None:  # This kind of include may stand within a line.
            return source.missing_include() if fills_line(found) else INLINE_INCLUDE
        return found["lead"] + source.missing_include()

    def has(*signs: str) -> bool:
        return any(sign in text for sign in signs)

    text = _INCLUDES.sub(include, text) if has("8<", "{*", "{!", "<<<", "{{#", "[!") else text
    text = _CONTENTS.sub(BREAK, text) if has("TOC", "toc]", "toc}") else text
    text = _MKDOCS.sub(_mkdocs, text) if has("!!!", "???", "===") else text
    text = _ALERT.sub(_alert, text) if has("[!") else text
    if has(":::{") or (has(")=") and _MYST_TARGET.search(text)):
        text = re.sub(r"(?m)^[ ]*+%(?:[ ].*+)?$\n?", "", _MYST_TARGET.sub(BREAK, text))  # MyST's comments.
    if has("///") and _SLASHES_END.search(text):
        text = _SLASHES.sub(_slashes, text)
    return _without_colons(text, source) if has(":::") else text


def _mkdocs(opener: re.Match[str]) -> str:
    kind = re.sub(r" inline(?: end)? *$", "", opener["kind"] or "")
    return opener["lead"] + label(kind[:1].upper() + kind[1:] if opener["title"] is None else opener["title"])


def _alert(opener: re.Match[str]) -> str:
    return opener["lead"] + ("" if opener["kind"] == "div" else f"**{opener['kind'].capitalize()}:** ")


def _slashes(opener: re.Match[str]) -> str:
    title = opener["title"] if opener["kind"] != "html" else ""  # An `html` block has a selector there.
    return opener["lead"] + label(title or _shown(opener["kind"] or ""))


def _shown(kind: str) -> str:
    return kind.capitalize() if re.fullmatch(_ADMONITION, kind.lower()) else ""


def _without_colons(text: str, source: Source) -> str:
    has_boxes = bool(_COLONS_END.search(text))

    def autodoc(found: re.Match[str]) -> str:
        if _shown(found["name"]) or (has_boxes and found["name"].isidentifier()):
            return found[0]
        source.includes += 1
        return f"`{found['name']}`{INLINE_INCLUDE}"  # The site shows the name above its reference.

    def without_body(found: re.Match[str]) -> str:
        is_include = bool(re.fullmatch(_INCLUDING, found["kind"]))
        source.includes += is_include
        return source.missing_include() if is_include else BREAK

    text = _AUTODOC.sub(autodoc, _WITHOUT_BODY.sub(without_body, text))
    if re.search(r"::: ?(?:code-)?tabs", text):
        text = _TAB_IN_COLONS.sub(lambda tab: tab[1] + label(tab[2]), text)
    return _COLONS.sub(lambda opener: _colons(opener, source), text)


def _colons(opener: re.Match[str], source: Source) -> str:
    kind, title = opener["directive"] or opener["kind"] or "", opener["title"].strip().removesuffix(":::").strip()
    if bracketed := re.fullmatch(r"\[(.*)\](?:\{[^{}]*+\})?", title):
        title = bracketed[1]
    elif re.match(r"\{.*\}$|[\w-]++=[\"']", title):
        if kind == "code" and "source=" in title:
            source.includes += 1
            return opener["lead"] + label(" ".join(words_in(title.strip("{}")))) + source.missing_include()
        kind = kind or "".join(re.findall(r"\.callout-(\w+)", title)[:1])
        title = " ".join(words_in(title.strip("{}")))
    elif not kind and title:
        return opener[0]
    elif kind in ("figure", "image", "only", "grid", "container", "div"):
        title = ""  # A file, a condition or a layout.
    elif kind.startswith("version") or kind == "deprecated":
        title = f"{kind.removeprefix('version').capitalize()} {title}"
    captions = re.findall(r":(?:caption|alt|title|header|summary): (.+)", opener["options"])
    return opener["lead"] + label(title or _shown(kind)) + "".join(caption + BREAK for caption in captions)
