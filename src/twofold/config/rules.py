"""Applies the file's rules.

The memory ties each declared rule to the id of its stored one, because a stored rule follows its page through a rename,
and names by id the page that the file names by URL.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from twofold.config.file import DeclaredRule
from twofold.config.memory import recall, remember
from twofold.config.sources import Renaming
from twofold.records import Change
from twofold.search import rules
from twofold.search.page_names import is_url, pages_with_url
from twofold.search.rule_book import StoredRule
from twofold.search.rule_records import change_rules, stored_rules
from twofold.stores.protocol import Store


def add_hide_rules(store: Store, declared: Sequence[DeclaredRule]) -> None:
    """Called before the sources are read, so that a new page is hidden from the moment that it is stored."""
    plan = RulesPlan(store, [rule for rule in declared if rule[1] == "hide"], lift=False, is_whole_file=False)
    plan.carry_out()


def copy_hide_rules(store: Store, renamings: Iterable[Renaming], dry_run: bool) -> list[Change]:
    """Gives a renamed source the hide rules of its former name, before its pages are stored under their new ids."""
    stored = stored_rules(store)
    hides = [rule for rule in stored if rule.action == "hide"]
    present = {(rule.query, rule.page) for rule in hides}
    copies: dict[str, StoredRule] = {}
    for renaming in renamings:
        for rule in (rule for rule in hides if renaming.covers(rule.page)):
            own = (old for old in (rule.page, *rule.versions) if old.partition("/")[0] == renaming.old)
            page, *versions = (renaming.new + old.removeprefix(renaming.old) for old in own)
            if (rule.query, page) not in present:
                name = rules.rule_id(rule.query, "hide", page)
                copies[name] = rule._replace(id=name, page=page, versions=tuple(versions))
    if copies and not dry_run:
        change_rules(store, lambda current: [*(rule for rule in current if rule.id not in copies), *copies.values()])
    return [Change("add", "rule", _described(rule), "its source has a new name") for rule in copies.values()]


class RulesPlan:
    """`lift` allows a hide rule to be deleted. Without `is_whole_file`, no rule is taken back."""

    def __init__(self, store: Store, declared: Sequence[DeclaredRule], lift: bool, is_whole_file: bool = True) -> None:
        self._store, self._lift = store, lift
        self._stored = {rule.id: rule for rule in stored_rules(store)}
        self._by_content = {(rule.query, rule.action, rule.page): rule for rule in self._stored.values()}
        self._by_page: dict[str, list[StoredRule]] = {}
        for rule in self._stored.values():
            self._by_page.setdefault(rule.page, []).append(rule)
        # For each rule of the file, its stored rule's id, and whether that was still waiting for its page.
        self._earlier: dict[str, dict[str, Any]] = recall(store, "rules") or {}
        self._own_ids = {noted["id"] for noted in self._earlier.values()}
        self._memory: dict[str, dict[str, Any]] = {} if is_whole_file else dict(self._earlier)
        self._added: dict[str, StoredRule] = {}
        self._deleted: set[str] = set()
        self.changes: list[Change] = []
        declared = [rule for written in declared for rule in _one_for_each_page(store, written)]
        resolved = [rules.new_rule(store, query, {action: page}) for query, action, page in declared]
        for written, rule, reported in zip(declared, resolved, rules.reported(store, resolved), strict=True):
            self._declare(json.dumps(written), rule, reported.missing)
        if is_whole_file:
            self._take_back()
        rules.check_limits(self._changed(list(self._stored.values())))

    def carry_out(self) -> None:
        # The memory comes first, so that an interrupted run leaves no rule of the file without an owner.
        remember(self._store, "rules", self._earlier | self._memory)
        change_rules(self._store, self._changed)
        remember(self._store, "rules", self._memory)

    def waiting(self) -> list[str]:
        """The pages that rules of the file name, and that do not exist."""
        ids = {noted["id"] for noted in self._memory.values()}
        own = [rule for rule in stored_rules(self._store) if rule.id in ids]
        return [rule.page for rule in rules.reported(self._store, own) if rule.missing]

    def _changed(self, current: list[StoredRule]) -> list[StoredRule]:
        gone = self._deleted | self._added.keys()
        return [*(rule for rule in current if rule.id not in gone), *self._added.values()]

    def _declare(self, key: str, rule: StoredRule, is_waiting: bool) -> None:
        noted = self._earlier.get(key, {})
        present = self._stored.get(noted.get("id", "")) or self._by_content.get((rule.query, rule.action, rule.page))
        if present and (is_waiting or not noted.get("waiting")):
            self._memory[key] = {"id": present.id, "waiting": noted.get("waiting", is_waiting)}
            return
        if present:  # Its page has arrived, so only now can its URL, folder or versions be resolved.
            self._deleted.add(present.id)
        elif not self._make_room(rule):
            return
        self._added[rule.id] = rule
        self._memory[key] = {"id": rule.id, "waiting": is_waiting}

    def _make_room(self, rule: StoredRule) -> bool:
        """Whether the rule may be added, in the place of any for the same query and page."""
        rivals = self._by_page.get(rule.page, [])
        rivals = list(filter(rules.replaced_by(self._store, rule), rivals)) if rivals else []
        for rival in rivals:
            if rival.id not in self._own_ids and (rule.action != "hide" or rival.action == "hide"):
                advice = f"For the file's rule to count, run `twofold rules delete {rival.id}`"
                self.changes.append(Change("keep", "rule", _described(rival), f"it was added by hand. {advice}"))
                return False
            if rival.action == "hide" and rule.action != "hide" and not self._lift:
                return False
        self._deleted.update(rival.id for rival in rivals)
        self.changes += [Change("remove", "rule", _described(rival)) for rival in rivals]
        self.changes.append(Change("add", "rule", _described(rule)))
        return True

    def _take_back(self) -> None:
        settled = {noted["id"] for noted in self._memory.values()} | self._deleted
        for key, noted in self._earlier.items():
            rule = self._stored.get(noted["id"])
            if rule is None or rule.id in settled:
                continue
            settled.add(rule.id)
            if rule.action == "hide" and not self._lift:
                self._memory[key] = noted
                self.changes.append(
                    Change("keep", "rule", _described(rule), "it is not in the file. Pass --lift to delete it")
                )
            else:
                self._deleted.add(rule.id)
                self.changes.append(Change("remove", "rule", _described(rule)))


def _one_for_each_page(store: Store, rule: DeclaredRule) -> list[DeclaredRule]:
    """A sync may give a second page the rule's URL. It is too late by then to refuse the file, so both get the rule."""
    query, action, name = rule
    pages = pages_with_url(store, name.strip(), lambda _: True) if is_url(name) else []
    return [(query, action, page) for page in pages] if len(pages) > 1 else [rule]


def _described(rule: StoredRule) -> str:
    return f"{rule.action} {rule.page} for {'every query' if rule.query is None else f'“{rule.query}”'}"
