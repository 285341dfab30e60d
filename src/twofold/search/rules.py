"""Adds, lists and deletes rules. `rule_book.py` keeps them, and `ranking/rules.py` applies them."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence

from twofold.errors import InvalidInput
from twofold.records import Action, Rule
from twofold.search.page_names import page_named
from twofold.search.rule_book import LONGEST_QUERY, WHOLE_FOLDER, RuledPages, StoredRule, query_keys
from twofold.search.rule_following import with_versions
from twofold.search.rule_records import change_rules, stored_rules
from twofold.stores.protocol import Store
from twofold.text.analysis import analyser_for
from twofold.text.folding import composed, spellings, storable

_MOST_RULES = 10_000
_LONGEST_PAGE = 4000
# Each is looked up in every search.
_MOST_PINS_FOR_ALL = 10


def new_rule(store: Store, query: str | None, pages: Mapping[Action, str | None]) -> StoredRule:
    """The rule as `add_rule` would store it now, with a URL or a folder's name resolved."""
    query, action, page = checked_rule(query, pages)
    page = _page_or_folder(store, page)
    _refuse_pinned_folder(action, page)
    return with_versions(store, [StoredRule(rule_id(query, action, page), query, action, page)])[0]


def rule_id(query: str | None, action: Action, page: str) -> str:
    return hashlib.sha256(json.dumps([query, action, composed(page)]).encode()).hexdigest()[:10]


def checked_rule(query: str | None, pages: Mapping[Action, str | None]) -> tuple[str | None, Action, str]:
    """The query, the action and the page, after the checks that need no store."""
    given = [(action, page) for action, page in pages.items() if page is not None]
    if len(given) != 1:
        raise InvalidInput("A rule takes one of pin, hide and demote, with the id or URL of a page.")
    [(action, page)] = given
    _refuse_pinned_folder(action, _checked(page, "page", _LONGEST_PAGE))
    return None if query is None else " ".join(_checked(query, "query", LONGEST_QUERY).split()), action, page


def replaced_by(store: Store, rule: StoredRule) -> Callable[[StoredRule], bool]:
    """A test of whether `rule` takes another's place, because the two are for the same query and page."""
    generation = store.generation()
    analyser = analyser_for(generation.language if generation else "en")

    def is_replaced(old: StoredRule) -> bool:
        if old.id == rule.id and rule.action != "hide":  # It has followed its page since. A hidden page stays hidden.
            return True
        if composed(old.page) != composed(rule.page):
            return False
        if old.query and rule.query:
            return bool(query_keys(old.query, analyser) & query_keys(rule.query, analyser))
        return old.query == rule.query

    return is_replaced


def add_rule(store: Store, query: str | None, pages: Mapping[Action, str | None]) -> Rule:
    """It takes the place of a rule for the same query and page."""
    rule = new_rule(store, query, pages)
    is_replaced = replaced_by(store, rule)

    def with_rule(rules: list[StoredRule]) -> list[StoredRule]:
        rules = rules if rule in rules else [*(old for old in rules if not is_replaced(old)), rule]
        check_limits(rules)
        return rules

    change_rules(store, with_rule)
    return reported(store, [rule])[0]


def check_limits(rules: Sequence[StoredRule]) -> None:
    if len(rules) > _MOST_RULES:
        raise InvalidInput(f"A knowledge base has at most {_MOST_RULES:,} rules. Delete some first.")
    if sum(one.query is None and one.action == "pin" for one in rules) > _MOST_PINS_FOR_ALL:
        raise InvalidInput(f"At most {_MOST_PINS_FOR_ALL} pages can be pinned for all queries. Name a query.")


def list_rules(store: Store) -> list[Rule]:
    return reported(store, stored_rules(store))


def delete_rule(store: Store, id: str) -> bool:
    return change_rules(store, lambda rules: [rule for rule in rules if rule.id != id])


def always_hidden_pages(store: Store) -> set[str]:
    """The pages that a rule hides for all queries."""
    hidden = RuledPages([rule for rule in stored_rules(store) if rule.action == "hide" and rule.query is None])
    return {*hidden.pages, *(store.page_versions(hidden.folders) if hidden.folders else ())}


def _refuse_pinned_folder(action: Action, page: str) -> None:
    if action == "pin" and page.endswith(WHOLE_FOLDER):
        raise InvalidInput(f"{page} is a folder, which can be hidden or demoted. Pin one of its pages.")


def _checked(text: object, what: str, longest: int) -> str:
    if not isinstance(text, str) or not text.strip() or len(text) > longest or text != storable(text):
        raise InvalidInput(f"A rule's {what} is text of 1 to {longest:,} characters.")
    return text


def _page_or_folder(store: Store, name: str) -> str:
    """A name that is no page's, and has pages below it, is a folder's."""
    if name.endswith(WHOLE_FOLDER):
        return name
    page = page_named(store, name)
    stored = store.page_versions(spellings(page))
    if any(form in stored for form in spellings(page)):
        return page
    folder = page.removesuffix("/")
    starts = spellings(f"{folder}/")
    return folder + WHOLE_FOLDER if any(other.startswith(starts) for other in stored) else page


def reported(store: Store, rules: Sequence[StoredRule]) -> list[Rule]:
    """The rules as users see them, each with whether its page is missing."""
    starts = [start for rule in rules for start in rule.folders or rule.pages]
    stored = store.page_versions(starts) if starts else {}

    def is_missing(rule: StoredRule) -> bool:
        if folders := rule.folders:
            return not any(page.startswith(folders) for page in stored)
        return not any(page in stored for page in (rule.pages if rule.follows else spellings(rule.page)))

    return [Rule(rule.id, rule.query, rule.action, rule.page, is_missing(rule)) for rule in rules]
