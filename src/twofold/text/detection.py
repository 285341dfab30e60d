"""Detects the language of a text.

A statistical identifier names some language for any string, and is often sure of it for version numbers, code or a
list of names. So a text counts as being in an unexpected language only if its prose, read alone, is in that language.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import regex

from twofold.errors import ModelError
from twofold.text.languages import CODES
from twofold.text.tokens import UNSPACED

# As the name of a folder, these codes as often mean a department, a country or a technology.
_AMBIGUOUS_CODES = frozenset(
    {"as", "be", "br", "ca", "cs", "eu", "ga", "ha", "hr", "id", "is", "it", "ml", "ms", "my", "uk"}
)
# A text with this share of these words, and hardly a letter beyond ASCII, is English.
_ENGLISH_WORDS = frozenset(
    {"the", "and", "you", "your", "with", "that", "this", "from", "which", "when", "how", "not", "if", "it", "its"}
)
_LEAST_ENGLISH_SHARE = 0.06
_MOST_BYTES_A_CHARACTER_IN_ENGLISH = 1.05
# With fewer letters or a lower probability, a text cannot name a language that nothing else suggests.
_LEAST_BYTES = 20
_LEAST_PROBABILITY = 0.8
# How much likelier than any other the expected languages are taken to be, before the text is read.
_FALLBACK_WEIGHT = 20.0
_HINT_WEIGHT = 200.0

_WORD = regex.compile(r"[\p{L}\p{M}]+")
_ASCII_WORD = re.compile(r"[a-z]+")
# A number, a path or an identifier: ASCII characters with a digit, a symbol, an inner dot or an inner capital.
_CODE = re.compile(r"(?<![!-~])(?=[!-~]*?(?:[0-9_/\\=@$<>{}]|[a-z][A-Z]|\w[.(]\w))[!-~]++")
# Words with nothing but a space, a hyphen or an apostrophe between them.
_PHRASE = regex.compile(r"[\p{L}\p{M}]++(?:[ '’-][\p{L}\p{M}]++)*+")
_UNSPACED_WORD = regex.compile(rf"[{UNSPACED}]{{2}}")
# Prose does not run on for this many words without either a punctuation mark or a repeated word.
_LONGEST_CLAUSE = 30
_MOST_DISTINCT_SHARE_IN_PROSE = 0.9


def detect(text: str, fallback: str = "en", hint: str = "") -> str:
    """The two-letter code of the text's language, or `fallback` where the text is too short or too odd to tell.

    `hint` is what a page's path suggests. The text can refute it, as in an untranslated copy or a folder `it/`.
    """
    language = likeliest_language(text, fallback, hint)
    if language in (fallback, hint):
        return language
    language_of_prose = likeliest_language(_prose(text), fallback, hint)
    return language_of_prose if language_of_prose in (language, hint) else fallback


def is_english_prose(text: str) -> bool:
    """Whether the text is English beyond doubt. One that only quotes an English sentence is not."""
    words = _words(prose := _prose(text))
    return _has_english_words(prose, words) and _probabilities(words)["en"] >= _LEAST_PROBABILITY


def likeliest_language(text: str, fallback: str, hint: str) -> str:
    """As `detect`, but judged by all of the text's words, whether or not they are prose."""
    words = _words(text)
    if _has_english_words(text, words):
        return "en"
    is_short = len("".join(words).encode()) < _LEAST_BYTES
    if is_short and hint in ("", fallback):
        return fallback
    probabilities = _probabilities(words)
    weights = {code: 1.0 for code, share in probabilities.items() if share >= _LEAST_PROBABILITY and not is_short}
    weights[fallback] = _FALLBACK_WEIGHT
    if hint:
        weights[hint] = _FALLBACK_WEIGHT / 2 if hint in _AMBIGUOUS_CODES and hint != fallback else _HINT_WEIGHT
    # The identifier knows Norwegian Bokmål as `no`.
    return max(weights, key=lambda code: weights[code] * probabilities.get("no" if code == "nb" else code, 0.0))


def _prose(text: str) -> str:
    """The text without code, numbers, words that stand alone as in a table's cells, and lists of words."""
    return "\n".join(_prose_phrases(text))


def _prose_phrases(text: str) -> Iterator[str]:
    for phrase in _PHRASE.findall(_CODE.sub("|", text)):
        words = phrase.split()
        is_word_list = len(words) > _LONGEST_CLAUSE and len(set(words)) > _MOST_DISTINCT_SHARE_IN_PROSE * len(words)
        if not is_word_list and (len(words) > 1 or _UNSPACED_WORD.search(phrase)):
            yield phrase


def _words(text: str) -> list[str]:
    # Both patterns find the same words in ASCII text, and the standard library finds them sooner.
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text.lower())


def _has_english_words(text: str, words: list[str]) -> bool:
    is_mostly_ascii = len(text.encode()) <= _MOST_BYTES_A_CHARACTER_IN_ENGLISH * len(text)
    english_words = sum(map(_ENGLISH_WORDS.__contains__, words))
    return is_mostly_ascii and english_words >= max(2, _LEAST_ENGLISH_SHARE * len(words))


def _probabilities(words: list[str]) -> dict[str, float]:
    return dict(_identifier().rank(" ".join(words)))


@cache
def _identifier() -> Any:
    """It takes most of a second to load, which plain English never asks for."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    try:
        identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    except OSError as error:
        raise ModelError(
            f"The language detector cannot be unpacked: {error.strerror}. Check the free space of the temporary "
            "folder (TMPDIR), or name the pages' language with `--meta language=CODE`."
        ) from error
    # Dialects would split their language's vote, and Latin is only ever filler text.
    identifier.set_languages([code for code in identifier.labels if code in CODES])
    return identifier
