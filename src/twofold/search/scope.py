"""Works out which pages a request may see."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from twofold.records import ALL, AllGroups, Generation
from twofold.search.request import Groups, Request, SuggestRequest
from twofold.search.rule_book import RuleBook, RuledPages
from twofold.settings import Settings
from twofold.stores.filter_parsing import Filter, parse_filter
from twofold.stores.filters import (
    PAGE_KEY,
    SOURCE_KEY,
    AnyOf,
    Condition,
    Not,
    PagePrefix,
    Scope,
    group_names,
    with_missing_version_spelled_out,
    with_versions_listed,
)
from twofold.stores.protocol import Store
from twofold.text.analysis import all_analysers
from twofold.text.folding import spellings
from twofold.text.versions import VERSION_KEY

_EVERY_PAGE = Scope(groups=ALL, hide_junk=False)


def search_scope(
    store: Store, request: Request | SuggestRequest, settings: Settings, generation: Generation, rules: RuleBook
) -> Scope:
    excluded = (one.phrase(text) for text in settings.exclude_phrases for one in all_analysers(generation))
    hidden = rules.for_all.hidden, rules.for_query(request.query).hidden
    scope = page_scope(store, request.filter, request.groups, settings, hidden, generation)
    if not settings.min_tokens and not settings.exclude_phrases:
        return scope
    return replace(scope, min_tokens=settings.min_tokens, excluded_phrases=tuple(dict.fromkeys(filter(None, excluded))))


def page_scope(
    store: Store,
    wanted: Filter | None,
    groups: Groups,
    settings: Settings,
    hidden: Sequence[RuledPages],
    generation: Generation | None,
) -> Scope:
    """`hidden` are the pages that rules hide."""
    return Scope(
        conditions=conditions_of(store, wanted, generation) + tuple(_excluding(hidden)),
        groups=visible_groups(groups),
        hide_junk=settings.hide_junk,
        kept_pages=spellings(*settings.keep_pages),
    )


def _excluding(hidden: Sequence[RuledPages]) -> Iterator[Condition]:
    pages: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    for ruled in hidden:
        pages, folders = pages + ruled.pages, folders + ruled.folders
    if pages:
        yield Not(AnyOf(PAGE_KEY, pages))
    if folders:
        yield Not(PagePrefix(folders))


def conditions_of(store: Store, wanted: Filter | None, generation: Generation | None = None) -> tuple[Condition, ...]:
    if wanted is None:
        return ()

    @cache
    def all_versions() -> list[str]:
        return list(store.facet_counts([VERSION_KEY], _EVERY_PAGE)[VERSION_KEY])

    @cache
    def has_old_format() -> bool:
        active = generation or store.generation()
        return active is not None and active.has_old_format

    def with_pages_listed(condition: Condition) -> Condition:
        """On a cluster, the chunks of formats 1 and 2 do not have their page's source."""
        tested = condition.condition if isinstance(condition, Not) else condition
        if not isinstance(tested, AnyOf) or tested.key != SOURCE_KEY or not has_old_format():
            return condition
        versions = store.page_versions([""])
        listed = AnyOf(PAGE_KEY, tuple(page for page, version in versions.items() if version.source in tested.texts))
        return Not(listed) if isinstance(condition, Not) else listed

    @cache
    def old_versions() -> list[str] | None:
        if not has_old_format():
            return None
        return all_versions()

    conditions = [with_pages_listed(with_versions_listed(parsed, old_versions)) for parsed in parse_filter(wanted)]
    return tuple(with_missing_version_spelled_out(condition, all_versions) for condition in conditions)


def visible_groups(groups: Groups) -> tuple[str, ...] | AllGroups:
    return groups if isinstance(groups, AllGroups) else spellings(*group_names(groups))
