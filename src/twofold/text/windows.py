"""Finds the part of a passage that best matches a query."""

from collections import Counter
from collections.abc import Mapping

import regex

from twofold.text.analysis import Analyser

_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}"
UNSPACED = regex.compile(f"[{_SCRIPTS}]")
# Unspaced text is taken a few characters at a time.
_WORD = regex.compile(rf"([{_SCRIPTS}]{{1,2}})|[^\s{_SCRIPTS}]+")
_ENDS_SENTENCE = tuple(".!?。！？")
# A window opens at a sentence or a line, or after this share of its length without one.
_LONGEST_STRIDE = 0.5


def matches(text: str, weights: Mapping[str, float], analyser: Analyser) -> list[tuple[int, int, set[str]]]:
    """Each word's span, and the query's terms in it. Unspaced text also has the bigram that starts at its end."""

    def terms(word: regex.Match[str]) -> set[str]:
        said = word[0] + (following[0] if word[1] and (following := UNSPACED.match(text, word.end())) else "")
        return {term for term in analyser.term_set(said) if term in weights}

    return [(*word.span(), terms(word)) for word in _WORD.finditer(text)]


def best_window(text: str, weights: Mapping[str, float], analyser: Analyser, length: int) -> tuple[int, int]:
    """The span of `length` words with the most weight of distinct terms. The first wins a tie."""
    words = matches(text, weights, analyser)
    if len(words) <= length:
        return 0, len(text)
    inside = Counter(term for _, _, terms in words[:length] for term in terms)
    best, best_weight, last_tried = 0, -1.0, 0
    for first in range(len(words)):
        start = words[first][0]
        before = text[words[first - 1][1] - 1 : start] if first else "\n"
        if "\n" in before or before.startswith(_ENDS_SENTENCE) or first - last_tried >= _LONGEST_STRIDE * length:
            weight, last_tried = sum(weights[term] for term in sorted(+inside)), first
            if weight > best_weight:
                best, best_weight = first, weight
        inside.subtract(words[first][2])
        inside.update(words[first + length][2] if first + length < len(words) else ())
    return words[best][0], words[min(best + length, len(words)) - 1][1]
