"""What depends on a knowledge base's language: its detection, its stemmer and its stop words."""

from collections.abc import Callable
from functools import cache

import Stemmer

# Below this probability a text is too short or too odd to tell, and English is assumed.
_LEAST_PROBABILITY = 0.6
_STOP_LISTS = {
    "da": "danish", "de": "german", "es": "spanish", "fi": "finnish", "fr": "french", "hu": "hungarian",
    "it": "italian", "nl": "dutch", "no": "norwegian", "pt": "portuguese", "ru": "russian", "sv": "swedish",
}  # fmt: skip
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


def detect(text: str) -> str:
    """The two-letter code of the text's language."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # Dialects would split their language's vote, and Latin is only ever filler text.
    identifier.set_languages([code for code in identifier.labels if len(code) == 2 and code != "la"])
    language, probability = identifier.classify(text)
    return str(language) if probability >= _LEAST_PROBABILITY else "en"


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
