"""Keeps each rule with its page when that page is renamed, or gets a new version."""

from collections import defaultdict
from collections.abc import Sequence

from twofold.records import ALL, Generation, Page, Rule
from twofold.search.families import recency, with_families_from_ids
from twofold.search.rule_book import StoredRule
from twofold.search.rule_records import change_rules, stored_rules
from twofold.stores.errors import retry_after_writes
from twofold.stores.filters import Scope
from twofold.stores.protocol import Records, Store
from twofold.stores.questions import FirstChunks, Members
from twofold.text.folding import spellings
from twofold.text.versions import version_of, version_order


def ruled_pages(records: Records) -> dict[str, bool]:
    """The pages that a rule covers by name, each with whether a rule hides it, for one query or for all."""
    rules = [rule for rule in stored_rules(records) if not rule.folders]
    hidden = {page for rule in rules if rule.action == "hide" for page in rule.pages}
    return {page: page in hidden for rule in rules for page in rule.pages}


def extend_rules(records: Records, ruled: str, page: str, takes_its_place: bool) -> bool:
    """Let each rule for the page `ruled` cover `page` too. If it takes that one's place, the rule names it."""
    is_later_version = version_order(version_of(Page(page, ""))) > version_order(version_of(Page(ruled, "")))

    def extended(rule: StoredRule) -> StoredRule:
        if ruled not in rule.pages or page in rule.pages or (is_later_version and rule.follows is False):
            return rule
        if takes_its_place and ruled in spellings(rule.page):
            return rule._replace(page=page)
        return rule._replace(versions=(page, *rule.versions))

    return change_rules(records, lambda rules: list(map(extended, rules)))


def follow_versions(store: Store) -> dict[str, Rule]:
    """Returns each new version that a rule has followed its page to, with the rule as it was."""
    followed: dict[str, Rule] = {}

    def updated(rules: list[StoredRule]) -> list[StoredRule]:
        followed.clear()
        new_rules = with_versions(store, rules)
        for old, new in zip(rules, new_rules, strict=True):
            newest = new.page if new.action == "pin" else next(iter(new.versions), new.page)
            if old.follows and newest not in old.pages:
                followed[newest] = Rule(old.id, old.query, old.action, old.page, False)
        return new_rules

    change_rules(store, updated)
    return followed


def with_versions(store: Store, rules: Sequence[StoredRule]) -> list[StoredRule]:
    """The rules, each covering the versions that its page has now."""
    generation = store.generation()
    pages = sorted({page for rule in rules if not rule.folders for page in rule.pages})
    if generation is None or not pages:
        return list(rules)
    families = retry_after_writes(lambda: _families(store, generation, pages))
    undecided = [page for rule in rules if rule.follows is None and not rule.folders for page in spellings(rule.page)]
    stored = store.page_versions(undecided) if undecided else {}

    def updated(rule: StoredRule) -> StoredRule:
        family = next((families[page] for page in rule.pages if page in families), [])
        if rule.follows is None:
            if rule.folders or not any(page in stored for page in spellings(rule.page)):
                return rule
            named = spellings(rule.page) if rule.action == "pin" else rule.pages
            rule = rule._replace(follows=not family or family[0] in named)
        return _covering(rule, family) if family else rule

    return list(map(updated, rules))


def _covering(rule: StoredRule, family: list[str]) -> StoredRule:
    """Any version can stand in for a pinned one. An older version must not take a hidden or demoted page's place."""
    if rule.action == "pin":
        page, versions = family[0] if rule.follows else rule.page, family
    else:
        covered = rule.pages
        first = 0 if rule.follows else next((at for at, one in enumerate(family) if one in covered), len(family))
        page, versions = rule.page, [*family[first:], *rule.versions]
    return rule._replace(
        page=page, versions=tuple(one for one in dict.fromkeys(versions) if one not in spellings(page))
    )


def _families(store: Store, generation: Generation, pages: Sequence[str]) -> dict[str, list[str]]:
    """For each page that is in a family, the ids of its versions, newest first, whoever may see them."""
    reader = store.reader(generation, Scope(groups=ALL, hide_junk=False))
    if generation.has_old_format:
        last_parts = tuple(("", page[page.rfind("/", 0, -1) + 1 :]) for page in pages)
        chunks = with_families_from_ids(reader.read([FirstChunks(last_parts)])[0])
        numbers = {chunk.page: chunk.family for chunk in chunks if chunk.family}
    else:
        numbers = {found.page: found.lineage.family for found in store.lineages(generation, pages, ())}
        members = reader.read([Members(tuple(set(numbers.values())))])[0] if numbers else []
        chunks = [member.chunk for member in members]
    ids = defaultdict[int, list[str]](list)
    for chunk in sorted(chunks, key=recency, reverse=True):
        ids[chunk.family].append(chunk.page)
    return {page: ids[number] for page, number in numbers.items()}
