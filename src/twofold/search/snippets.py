"""The few lines of a hit that a person sees, with the query's words marked."""

from twofold.records import Hit, Response, Snippet
from twofold.text.analysis import Analyser
from twofold.text.plain import plain
from twofold.text.windows import best_window, matches

_WORDS = 45
_LONGEST = 600
_AROUND_A_WORD = ".,;:!?()[]{}\"'“”‘’*|"


def snippet(response: Response, hit: Hit, analyser: Analyser) -> Snippet:
    tokens = analyser.tokens(" ".join([response.query[:2000], *response.corrections.values()]))
    weights = {
        term: 1.0 + len(token.wholes + token.parts)  # Identifiers say more than words.
        for token in tokens
        if not analyser.is_stop_word(token.text)
        for term in token.pieces + token.wholes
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
