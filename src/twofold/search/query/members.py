"""Finds a qualified name such as `Cache.evict` where pages write only `evict()`, under its class."""

import regex

from twofold.search.inputs import Search
from twofold.stores.values import Found, KeywordQuery, Passage
from twofold.text.analysis import Analyser, form_of
from twofold.text.literals import Literal, Shape
from twofold.text.plain import plain

_QUALIFIED = regex.compile(r"(?:\w+(?:\.|::))*(?P<owner>[^\W\d]\w*)(?:\.|::)(?P<member>[^\W\d]\w*)")
_BOOSTS = {"search_terms": 3.0, "section": 2.0, "title": 2.0, "text": 1.0}
_CANDIDATES = 20


def defining(search: Search, literal: Literal) -> list[Found]:
    """The visible chunks that define the name's last part, under the part before it."""
    name = _QUALIFIED.fullmatch(literal.text) if literal.shape is Shape.SYMBOL else None
    if not name:
        return []
    owner, member = name["owner"], name["member"]
    words = [dict.fromkeys(search.analyser.phrase(part), 1.0) for part in (owner, member)]
    seconds = search.settings.leg_timeout_ms / 1000 or None
    leg, _ = search.reader.retrieve(KeywordQuery(words, _BOOSTS, min_words=2), None, _CANDIDATES, seconds)
    passages = search.reader.passages([one.key for one in leg.found])
    # Without brackets, case tells a member from a heading in prose: `config.json` is not "JSON" under "Config".
    escaped = regex.escape(member)
    defines = regex.compile(rf"(?:\p{{Ll}}+ ){{0,2}}\.?(?:(?i:{escaped}) ?\(|{escaped}(?::|$))")
    return [
        one
        for one in leg.found
        if one.key in passages and _is_under(passages[one.key], owner, defines, search.analyser)
    ]


def _is_under(passage: Passage, owner: str, defines: regex.Pattern[str], analyser: Analyser) -> bool:
    def names_owner(text: str) -> bool:
        return any(form_of(owner) in token.forms for token in analyser.tokens(text))

    starts = passage.chunk.sections
    for start, end in zip(starts, [*(one.offset for one in starts[1:]), None], strict=True):
        above, _, heading = f"{passage.title} > {start.section}".rpartition(" > ")
        if defines.match(heading) and names_owner(above):
            return True
        # Where signatures are no headings, the member's line follows its class's.
        lines = plain(passage.chunk.text[start.offset : end]).split("\n")
        at = next((at for at, line in enumerate(lines) if line.endswith(")") and defines.match(line)), None)
        signatures = [line.partition("(")[0] for line in lines[:at] if line.endswith(")")]
        if at is not None and any(names_owner(one) for one in signatures if len(one.split()) <= 2):
            return True
    return False
