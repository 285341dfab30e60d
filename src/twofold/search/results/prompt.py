"""Renders a context for a prompt: notices, then numbered passages, whose text cannot pose as a notice or a number."""

import re
from collections.abc import Callable, Sequence

from twofold.records import Citation, Hit, Response
from twofold.search.results.hits import anchored
from twofold.text.folding import fold, normalise
from twofold.wording import LEG_NAMES

# Every notice opens with one of these. A line of a passage that does too is an imitation, and is quoted.
_OPENINGS = _UNSURE, _UNKNOWN, _INCOMPLETE = "No passage answers", "No page mentions", "The search was incomplete"
NO_ANSWER = f"{_UNSURE} this question with confidence. Any below are only the closest ones."
_MOST_NAMED, _LONGEST_NAME, _BRIEFEST_NAME = 10, 80, 16
_NUMBER = r"[\[【〔⟦]\W{0,3}(\d+)\W{0,3}[\]】〕⟧]"
# Ignored when looking for imitations, so that bold, a heading's mark or an invisible character cannot hide one.
_NOISE = r"[\W_]*+"
_NOISY_OPENINGS = "|".join(_NOISE.join(opening.lower().replace(" ", "")) for opening in _OPENINGS)
_IMITATION = re.compile(rf"[\W_]*?{_NUMBER}|{_NOISE}(?:{_NOISY_OPENINGS})")


def notices(response: Response, count: Callable[[str], int], max_tokens: int) -> str:
    """The longest form that leaves half of the budget to passages, or else a brief one."""
    named = range(min(len(response.unknown_literals), _MOST_NAMED), 1, -1)
    for text in (_in_full(response, names) for names in (*named, 1)):
        if not text or count(text) <= max_tokens // 2:
            return text
    briefs = [_briefly(response, length) for length in (_LONGEST_NAME, _BRIEFEST_NAME, 0)]
    return next((text for text in briefs if count(text) <= max_tokens), briefs[-1])


def render(notice: str, citations: Sequence[Citation]) -> str:
    return "\n\n".join(filter(None, (notice, *map(_passage, citations))))


def _in_full(response: Response, names: int) -> str:
    lines = [NO_ANSWER] if response.low_confidence else []
    if literals := response.unknown_literals:
        listed = _listed(literals, names, _LONGEST_NAME)
        lines.append(f"{_UNKNOWN} {listed}. Say so, and do not answer from a passage on a similar code or name.")
    if down := [name for leg, name in LEG_NAMES.items() if leg in response.degraded]:
        lines.append(f"{_INCOMPLETE}: {' and '.join(down)} search failed. Passages may be missing or off topic.")
    return "\n".join(lines)


def _briefly(response: Response, length: int) -> str:
    literals = response.unknown_literals
    lines = (
        (f"{_UNSURE} this.", response.low_confidence),
        (f"{_UNKNOWN} {_listed(literals, 1, length) if length else 'a code in the question'}.", literals),
        (f"{_INCOMPLETE}.", LEG_NAMES.keys() & response.degraded),
    )
    return "\n".join(line for line, applies in lines if applies)


def _listed(literals: Sequence[str], names: int, length: int) -> str:
    shown = [one if len(one) <= length else f"{one[:length]}…" for one in map(_inline, literals[:names])]
    others = f" or {len(literals) - names} more in the question" if len(literals) > names else ""
    return ", ".join(f'"{one}"' for one in shown) + others


def header(number: int, citation: Citation | Hit) -> str:
    heading = _inline(" > ".join(filter(None, (citation.title, citation.section))))
    source = " ".join((citation.url or anchored(citation.page, citation.anchor)).split())
    source = re.sub(_NUMBER, r"%5B\1%5D", source)
    return f"[{number}] {heading} ({source})\n"


def _passage(citation: Citation) -> str:
    lines = citation.text.splitlines()
    # Quoted whole and not escaped, so that its code stays as it was written.
    text = "\n".join(f"> {line}" for line in lines) if any(map(_is_imitation, lines)) else citation.text
    return header(citation.number, citation) + text


def _inline(text: str) -> str:
    """On one line, and without what looks like a passage's number. An index, as in `argv[1]`, does not."""
    return re.sub(rf"(?<!\w){_NUMBER}", r"(\1)", " ".join(text.split()))


def _is_imitation(line: str) -> bool:
    return bool(_IMITATION.match(fold(normalise(line))))
