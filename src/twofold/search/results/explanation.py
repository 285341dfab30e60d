"""The plain words of `explain`: a label for each feature, and the sentence that says why a hit beat the next one.

The command and the search page both show what is written here.
"""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Wording(NamedTuple):
    """`advantage` completes "It is above the next hit because", for a hit that gets more from the feature."""

    label: str
    advantage: str


# Each of these sets a hit's place, whatever its features add up to.
_PINS = {
    "pin_rule": Wording("Pinned by a rule", "a rule pins its page"),
    "taught_question": Wording("Pinned for a taught question", "a person taught its page this question"),
    "exact_rule": Wording("Pinned as an exact match", "it has the exact code, name or phrase in the question"),
}
_DEMOTION = "demote_rule"
RANKING = {
    "vector": Wording("Close in meaning", "it is closer in meaning to the question"),
    "keyword": Wording("Keyword match", "it matches the question's words more strongly"),
    "page_match": Wording("Whole page matches", "its page as a whole is more about the question"),
    "question": Wording("Page has a similar question", "one of its page's questions is closer to this one"),
    "paraphrase": Wording("Page says it in other words", "its page comes closer to saying the same in other words"),
    "proximity": Wording("Words side by side", "the question's words stand closer together in it"),
    "window": Wording("Words within one sentence", "it has more of the question's words within one sentence"),
    "coverage": Wording("Share of the words found", "it has more of the question's words"),
    "title_match": Wording("Title's words are asked for", "more of its title is in the question"),
    "name_match": Wording("Page is named like the question", "its page's name is closer to the question"),
    "heading_match": Wording("Heading matches", "one of its headings is closer to the question"),
    "folder_match": Wording("Folder matches", "the question names its folder"),
    "literal": Wording("Has the exact code or phrase", "it has the exact code, name or phrase in the question"),
    "length": Wording("Full passage, not a stub", "it is a fuller passage"),
    "main_page": Wording("Not release notes", "that one is from release notes or a migration guide"),
    "current_page": Wording("Not deprecated", "that one's page is deprecated"),
    "history": Wording("Fits the earlier questions", "it fits the earlier questions better"),
    "cross_encoder": Wording("Reranking model's rating", "the reranking model rates it higher"),
    "fusion": Wording("Keyword and vector ranks", "it ranks higher by keyword and by meaning, taken together"),
    _DEMOTION: Wording("Demoted by a rule", "a rule demotes that one's page"),
    **_PINS,
}
CONFIDENCE = {
    "bias": "Starting point",
    "size": "Size of the knowledge base",
    "lift": "Best passage is close in meaning",
    "lead": "Best passage stands out",
    "question": "A page has a similar question",
    "shared_pages": "Closeness may be only shared words",
    "coverage": "Words that the best hits have",
    "missing": "Words that the best hits lack",
    "unknown_names": "Names that no page has",
    "proximity": "Words side by side",
    "min_cosine": "Closeness compared with min_cosine",
}
# The sentence names a second feature if its lead is at least this share of the largest.
_WORTH_NAMING = 0.5
_ABOVE = "It is above the next hit"


def ranking_labels(names: Iterable[str]) -> dict[str, str]:
    return {name: RANKING[name].label for name in names}


def confidence_labels(names: Iterable[str]) -> dict[str, str]:
    return {name: CONFIDENCE[name] for name in names}


def why_above(upper: Mapping[str, float], lower: Mapping[str, float]) -> str:
    """One sentence on why a hit is above the next one. Each argument has the contributions to one hit's score."""
    pin, lower_pin = (next((name for name in _PINS if name in parts), None) for parts in (upper, lower))
    if pin and pin != lower_pin:
        return f"{_ABOVE} because {RANKING[pin].advantage}."
    if _DEMOTION in lower and _DEMOTION not in upper:
        return f"{_ABOVE} because {RANKING[_DEMOTION].advantage}."

    own, other = _without_rules(upper), _without_rules(lower)
    margin = math.fsum(own.values()) - math.fsum(other.values())
    if pin and (pin == "pin_rule" or margin <= 0):
        return f"{_ABOVE} because both are pinned, and its pin has priority."
    if own.keys() - other.keys() - {"cross_encoder"}:
        return f"{_ABOVE} because that one matched too weakly at first to be scored in full."
    if math.isclose(margin, 0, abs_tol=1e-9):
        return f"{_ABOVE} only to keep the order fixed, as their scores are equal."
    if margin < 0:
        return f"{_ABOVE}, which scores higher, because that one's page or title is already in the list."

    leads = {name: added - other.get(name, 0.0) for name, added in own.items()}
    first, *others = sorted(leads, key=lambda name: -leads[name])
    named = [first, *(name for name in others[:1] if leads[name] >= _WORTH_NAMING * leads[first])]
    return f"{_ABOVE} mainly because {', and '.join(RANKING[name].advantage for name in named)}."


def _without_rules(contributions: Mapping[str, float]) -> dict[str, float]:
    return {name: added for name, added in contributions.items() if name not in _PINS and name != _DEMOTION}
