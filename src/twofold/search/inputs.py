"""What every stage of a search is given."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

from twofold.models.registry import Models
from twofold.records import ALL, AllGroups, Generation, Rerank
from twofold.search.request import Groups, Request, SuggestRequest
from twofold.search.rule_book import NO_BOOK, RuleBook
from twofold.search.trace import Trace
from twofold.settings import Settings
from twofold.stores.filters import (
    PAGE_KEY,
    AnyOf,
    Condition,
    Filter,
    Not,
    Scope,
    group_names,
    parse_filter,
    with_versions_listed,
)
from twofold.stores.protocol import IndexReader, Store
from twofold.text.analysis import Analyser, all_analysers
from twofold.text.folding import spellings
from twofold.text.versions import VERSION_KEY

_EVERY_PAGE = Scope(groups=ALL, hide_junk=False)


class Search(NamedTuple):
    """One attempt at a request. Stages change nothing here but the `trace`. Hits come only from the `reader`."""

    request: Request
    settings: Settings
    models: Models
    store: Store
    reader: IndexReader
    trace: Trace
    analysers: tuple[Analyser, ...]  # One for each language that the search may see. The query's own is first.
    rules: RuleBook = NO_BOOK

    @property
    def analyser(self) -> Analyser:
        return self.analysers[0]

    @property
    def rerank(self) -> Rerank:
        return self.request.rerank or self.settings.rerank


def search_scope(
    store: Store, request: Request | SuggestRequest, settings: Settings, generation: Generation, rules: RuleBook
) -> Scope:
    excluded = (one.phrase(text) for text in settings.exclude_phrases for one in all_analysers(generation))
    hidden = rules.hidden + tuple(rules.for_query(request.query).hidden)
    scope = page_scope(store, request.filter, request.groups, settings, hidden)
    if not settings.min_tokens and not settings.exclude_phrases:
        return scope
    return replace(scope, min_tokens=settings.min_tokens, excluded_phrases=tuple(dict.fromkeys(filter(None, excluded))))


def page_scope(
    store: Store, wanted: Filter | None, groups: Groups, settings: Settings, hidden: tuple[str, ...]
) -> Scope:
    """`hidden` are the pages that rules hide."""
    return Scope(
        conditions=conditions_of(store, wanted) + ((Not(AnyOf(PAGE_KEY, hidden)),) if hidden else ()),
        groups=visible_groups(groups),
        hide_junk=settings.hide_junk,
        kept_pages=spellings(*settings.keep_pages),
    )


def conditions_of(store: Store, wanted: Filter | None) -> tuple[Condition, ...]:
    if wanted is None:
        return ()

    @cache
    def old_versions() -> list[str] | None:
        generation = store.generation()
        if generation is None or not generation.has_old_format:
            return None
        return list(store.facet_counts([VERSION_KEY], _EVERY_PAGE)[VERSION_KEY])

    return tuple(with_versions_listed(condition, old_versions) for condition in parse_filter(wanted))


def visible_groups(groups: Groups) -> tuple[str, ...] | AllGroups:
    return groups if isinstance(groups, AllGroups) else spellings(*group_names(groups))
