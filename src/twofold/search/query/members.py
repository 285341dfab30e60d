"""Finds a qualified name such as `Cache.evict` where pages write only `evict()`, under its class."""

import regex

from twofold.search.query.lexicon import Lexicon
from twofold.stores.values import Found, KeywordQuery, Passage
from twofold.text.analysis import Analyser, form_of
from twofold.text.literals import Literal, Shape
from twofold.text.plain import plain

_QUALIFIED = regex.compile(r"(?:\w+(?:\.|::))*(?P<owner>[^\W\d]\w*)(?:\.|::)(?P<member>[^\W\d]\w*)")
_BOOSTS = {"search_terms": 3.0, "section": 2.0, "title": 2.0, "text": 1.0}
_CANDIDATES = 20


def defining(literal: Literal, analyser: Analyser, lexicon: Lexicon) -> list[Found]:
    """The visible chunks that define the name's last part, under the part before it."""
    name = _QUALIFIED.fullmatch(literal.text) if literal.shape is Shape.SYMBOL else None
    if not name:
        return []
    owner, member = name["owner"], name["member"]
    words = [dict.fromkeys(analyser.phrase(part), 1.0) for part in (owner, member)]
    if not (candidates := lexicon.best_passages(KeywordQuery(words, _BOOSTS, min_words=2), _CANDIDATES)):
        return []
    # Without brackets, case tells a member from a heading in prose: `config.json` is not "JSON" under "Config".
    escaped = regex.escape(member)
    defines = regex.compile(rf"(?:\p{{Ll}}+ ){{0,2}}\.?(?:(?i:{escaped}) ?\(|{escaped}(?::|$))")
    return [chunk for chunk, passage in candidates if _is_under(passage, owner, defines, analyser)]


def _is_under(passage: Passage, owner: str, defines: regex.Pattern[str], analyser: Analyser) -> bool:
    def names_owner(text: str) -> bool:
        return any(form_of(owner) in token.forms for token in analyser.tokens(text))

    starts = passage.chunk.sections
    ends = [*(start.offset for start in starts[1:]), None]
    for start, end in zip(starts, ends, strict=True):
        above, _, heading = f"{passage.title} > {start.section}".rpartition(" > ")
        if defines.match(heading) and names_owner(above):
            return True
        # Where signatures are no headings, the member's line follows its class's.
        lines = plain(passage.chunk.text[start.offset : end]).split("\n")
        signatures = [line for line in lines if line.endswith(")")]
        own = next((index for index, line in enumerate(signatures) if defines.match(line)), 0)
        names_above = (line.partition("(")[0] for line in signatures[:own])
        if any(names_owner(name) for name in names_above if len(name.split()) <= 2):
            return True
    return False
