"""The few lines of a hit that a person sees, with the query's words marked."""

from itertools import chain

from twofold.records import Hit, Snippet
from twofold.search.query import Query
from twofold.text.analysis import Analyser
from twofold.text.plain import plain
from twofold.text.windows import best_window, matches

_WORDS = 45
_LONGEST = 600
_AROUND_A_WORD = ".,;:!?()[]{}\"'“”‘’*|"


def snippet(query: Query, hit: Hit, analyser: Analyser) -> Snippet:
    weights = {
        term: float(len(word.terms))  # Identifiers, which have parts, say more than words.
        for word in query.words
        for term in chain(word.pieces, word.corrections, *word.stand_ins)
        if len(term) > 1 or not term.isascii()
    }
    lines = plain(hit.text).split("\n")
    heading = hit.section.rpartition(" > ")[2]
    start = lines.index(heading) + 1 if heading in lines[:-1] else int(lines[0] == hit.title and len(lines) > 1)
    body = "\n".join(lines[start:])
    start, end = best_window(body, weights, analyser, _WORDS)
    end = min(end, start + _LONGEST)
    text = ("… " if start else "") + body[start:end].replace("\n", " ") + (" …" if end < len(body) else "")
    spans = ((start, text[start:end]) for start, end, terms in matches(text, weights, analyser) if terms)
    return Snippet(
        text,
        [
            (start + len(word) - len(word.lstrip(_AROUND_A_WORD)), start + len(word.rstrip(_AROUND_A_WORD)))
            for start, word in spans
        ],
    )
