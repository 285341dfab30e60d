"""Finds the rules that apply to a query."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from twofold.records import Action
from twofold.text.analysis import Analyser
from twofold.text.folding import spellings
from twofold.text.tokens import whole

LONGEST_QUERY = 1000
# A rule whose page ends like this names a folder.
WHOLE_FOLDER = "/*"


class StoredRule(NamedTuple):
    """`versions` are the page's other versions that the rule covers, newest first.

    A rule that was made for the newest version `follows` its page to later ones. That is None until the page exists.
    """

    id: str
    query: str | None
    action: Action
    page: str
    versions: tuple[str, ...] = ()
    follows: bool | None = None

    @property
    def pages(self) -> tuple[str, ...]:
        return spellings(self.page, *self.versions)

    @property
    def folders(self) -> tuple[str, ...]:
        """How the ids in the rule's folder start, in each spelling. It is empty if the rule names one page."""
        return spellings(self.page.removesuffix("*")) if self.page.endswith(WHOLE_FOLDER) else ()


class RuledPages:
    """The pages that some rules cover, by their ids or by their folders."""

    def __init__(self, rules: Sequence[StoredRule] = ()) -> None:
        self.rules = rules
        self._by_page = {page: rule for rule in rules if not rule.folders for page in rule.pages}
        self._by_folder = {folder: rule for rule in rules for folder in rule.folders}
        self.pages, self.folders = tuple(sorted(self._by_page)), tuple(sorted(self._by_folder))

    def __bool__(self) -> bool:
        return bool(self.rules)

    def __contains__(self, page: str) -> bool:
        return self.get(page) is not None

    def get(self, page: str) -> StoredRule | None:
        """The page's own rule, or else that of the nearest folder above it."""
        rule, end = self._by_page.get(page), len(page)
        while rule is None and self._by_folder and (end := page.rfind("/", 0, end)) >= 0:
            rule = self._by_folder.get(page[: end + 1])
        return rule


class Rules(NamedTuple):
    """Rules that apply together, oldest first."""

    pins: Sequence[StoredRule] = ()
    hidden: RuledPages = RuledPages()
    demoted: RuledPages = RuledPages()

    @classmethod
    def of(cls, rules: Sequence[StoredRule]) -> "Rules":
        def by_page(action: Action) -> RuledPages:
            return RuledPages([rule for rule in rules if rule.action == action])

        return cls([rule for rule in rules if rule.action == "pin"], by_page("hide"), by_page("demote"))


NO_RULES = Rules()


class RuleBook:
    def __init__(self, rules: Iterable[StoredRule] = (), analyser: Analyser | None = None) -> None:
        self._analyser, self._rules = analyser, list(rules)
        self.for_all = Rules.of([rule for rule in self._rules if rule.query is None])
        self._by_key = defaultdict[str, list[int]](list)
        for at, rule in enumerate(self._rules):
            for key in query_keys(rule.query, analyser) if analyser and rule.query else ():
                self._by_key[key].append(at)

    def __bool__(self) -> bool:
        return bool(self._rules)

    def for_query(self, query: str, corrections: Mapping[str, str] | None = None) -> Rules:
        """Those for the query as it was typed, or as it was corrected."""
        if not self._by_key or not self._analyser or len(query) > LONGEST_QUERY:
            return NO_RULES
        keys = query_keys(query, self._analyser)
        if corrections:
            words = f" {' '.join(token.text for token in self._analyser.tokens(query))} "
            for typed, meant in corrections.items():
                words = words.replace(f" {typed} ", f" {meant} ")
            keys |= query_keys(words, self._analyser)
        found = sorted({at for key in keys for at in self._by_key.get(key, ())})
        return Rules.of([self._rules[at] for at in found]) if found else NO_RULES


NO_BOOK = RuleBook()


def query_keys(query: str, analyser: Analyser) -> set[str]:
    """Two queries are the same if they share a key: their stems, or their letters without spaces and punctuation."""
    tokens = analyser.tokens(query)
    if not tokens:  # An operator, such as &&.
        return {"".join(query.split())}
    stems = " ".join(piece for token in tokens for piece in token.pieces)
    return {f"stems {stems}", whole("-".join(token.text.lower() for token in tokens))}
