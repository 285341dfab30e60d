"""What depends on a language: its detection, its stemmer and its stop words."""

from collections.abc import Callable
from functools import cache
from typing import Any

import regex
import Stemmer

from twofold.errors import ModelError

LANGUAGE_KEY = "language"
_ALL_CODES = """
    af am ar as az be bg bn br bs ca cs cy da de el en eo es et eu fa fi fr fy ga gd gl gu ha he hi hr ht hu hy id ig is
    it ja jv ka kk km kn ko ku ky lb lo lt lv mg mk ml mn mr ms mt my nb ne nl nn no om or pa pl ps pt ro ru rw si sk sl
    sn so sq sr sv sw ta te tg th tk tl tr tt ug uk ur uz vi xh yo zh zu
"""
_CODES = frozenset(_ALL_CODES.split())
_TAG = regex.compile(r"([a-z]{2})(?:[-_](?:hans|hant|latn|cyrl))?(?:[-_](?:[a-z]{2}|\d{3}))?")
# As the name of a folder, these as often mean a department, a country or a technology.
_ALSO_WORDS = frozenset(
    {"as", "be", "br", "ca", "cs", "eu", "ga", "ha", "hr", "id", "is", "it", "ml", "ms", "my", "uk"}
)
_WORD = regex.compile(r"[\p{L}\p{M}]+")
# A text with this share of these words, and hardly a letter beyond ASCII, is English.
_ONLY_ENGLISH = frozenset(
    {"the", "and", "you", "your", "with", "that", "this", "from", "which", "when", "how", "not", "if", "it", "its"}
)
_LEAST_ENGLISH, _MOST_BYTES_IN_ENGLISH = 0.06, 1.05
# With fewer letters or a lower probability, a text cannot name a language that nothing else suggests.
_LEAST_BYTES, _LEAST_PROBABILITY = 20, 0.8
# How much likelier than any other the expected languages are taken to be, before the text is read.
_FALLBACK_WEIGHT, _HINT_WEIGHT = 20.0, 200.0
_STOP_LISTS = {
    "da": "danish", "de": "german", "es": "spanish", "fi": "finnish", "fr": "french", "hu": "hungarian",
    "it": "italian", "nl": "dutch", "no": "norwegian", "pt": "portuguese", "ru": "russian", "sv": "swedish",
}  # fmt: skip
JOINING_NOUNS = frozenset({"af", "da", "de", "et", "fi", "hu", "is", "lb", "nb", "nl", "nn", "no", "sv"})
_ENGLISH_STOP_WORDS = """
    a about after also am an and any anyone are as at be because been before being but by can could did do does doing
    during each for from had has have having he hello her here hi him his how i i'd i'll i'm i've if im in into is it
    it's its just may me might must my of on or our please shall she should so some such than thanks that that's the
    their them then there there's these they this those to too us very was we we're we've were what what's when where
    whether which while who whom whose why will with would you you're your
"""
# What people wrap around a pasted code. These say nothing of the question's subject.
_TROUBLE_WORDS = """
    again cause causes code error errors exception explain fail failed failing fails failure fault fix get gets getting
    got happen happens help issue keep keeps mean meaning means message need problem resolve says see seeing show
    showing shows solve status still warning
"""
TROUBLE_WORDS = frozenset(_TROUBLE_WORDS.split())


def code_of(tag: object) -> str:
    """The language of a tag such as `de` or `pt_BR`. Empty for anything else, such as `go` or `python`."""
    found = _TAG.fullmatch(tag.strip().lower()) if isinstance(tag, str) else None
    return found[1] if found and found[1] in _CODES else ""


def detect(text: str, fallback: str = "en", hint: str = "") -> str:
    """The two-letter code of the text's language, or `fallback` where the text is too short or too odd to tell.

    `hint` is what a page's path suggests. The text can refute it, as in an untranslated copy or a folder `it/`.
    """
    words = _WORD.findall(text.lower())
    is_latin = len(text.encode()) <= _MOST_BYTES_IN_ENGLISH * len(text)
    english = sum(map(_ONLY_ENGLISH.__contains__, words))
    if is_latin and english >= max(2, _LEAST_ENGLISH * len(words)):
        return "en"
    is_short = len("".join(words).encode()) < _LEAST_BYTES
    if is_short and hint in ("", fallback):
        return fallback
    probabilities: dict[str, float] = dict(_identifier().rank(" ".join(words)))
    weights = {code: 1.0 for code, share in probabilities.items() if share >= _LEAST_PROBABILITY and not is_short}
    weights[fallback] = _FALLBACK_WEIGHT
    if hint:
        weights[hint] = _FALLBACK_WEIGHT / 2 if hint in _ALSO_WORDS and hint != fallback else _HINT_WEIGHT
    return max(weights, key=lambda code: weights[code] * probabilities.get("no" if code == "nb" else code, 0.0))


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
    identifier.set_languages([code for code in identifier.labels if code in _CODES])
    return identifier


def stemmer(language: str) -> Callable[[str], str]:
    """A language without a stemmer of its own gets the English one, for the English words in its pages."""
    try:
        return Stemmer.Stemmer(language, 0).stemWord  # type: ignore[no-any-return]
    except KeyError:
        return stemmer("en")


@cache
def stop_word_test(language: str) -> Callable[[str], bool]:
    """Tells whether a lower-case word is too common to search for."""
    if language not in _STOP_LISTS:
        return frozenset(_ENGLISH_STOP_WORDS.split() if language == "en" else ()).__contains__
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    stop_filter = TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stopword(_STOP_LISTS[language])).build()
    return lambda word: not stop_filter.analyze(word)
