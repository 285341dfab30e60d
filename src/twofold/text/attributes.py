"""Attribute lists, by which markdown gives an element an id or a class."""

import re

PAIR = r"""[\w:-]++=(?:"[^"\n]*+"|'[^'\n]*+'|[^\s{}]++)"""
_ATTRIBUTE = rf"(?:\#[^\s{{}}]++|\.[A-Za-z_][\w:-]*+|{PAIR})"
# `{#id}`, `{ .wide }` or `{: target="_blank" }`. Pairs alone may be prose, so they need the colon.
ATTRIBUTE_LIST = rf"\{{(?::|(?=[ ]?(?:{PAIR}[ ]++){{0,9}}[.\#]))(?:[ ]*+{_ATTRIBUTE}){{1,20}}+[ ]*+\}}"
_TRAILING = re.compile(rf"\\?{ATTRIBUTE_LIST}\Z")
_ID = re.compile(rf"""\#([^\s{{}}]++)|\bid=["']?([^\s{{}}"']++)|{PAIR}""")


def id_in(attribute_list: str) -> str:
    return next((name for found in _ID.finditer(attribute_list) if (name := found[1] or found[2])), "")


def split_attributes(heading: str) -> tuple[str, str]:
    """A heading's markdown, and the attribute list that ends it, if any."""
    found = _TRAILING.search(heading) if heading.endswith("}") else None
    return (heading[: found.start()].rstrip(), found[0]) if found else (heading, "")
