"""Applies the file's settings and synonyms."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from twofold.config.file import ConfigFile
from twofold.config.memory import recall
from twofold.config.restrictions import merge_restrictions
from twofold.records import Change
from twofold.search.synonyms import meaning_of
from twofold.settings import Settings
from twofold.stores.protocol import Records

# People also change these on the Stats page, and a lower number deletes what was counted.
_COUNTING = ("analytics_days", "question_log_days")


class SettingsPlan(NamedTuple):
    changes: list[Change]
    values: dict[str, Any]  # The settings to store.
    memory: dict[str, Any]


def plan_settings(records: Records, file: ConfigFile, current: Settings, lift: bool) -> SettingsPlan:
    earlier = dict(recall(records, "settings") or {})
    earlier_synonyms = earlier.pop("synonyms", [])
    plan = SettingsPlan([], {}, dict(file.settings))
    taken_back = _taken_back(earlier, file.settings, current)
    for name, wanted in (file.settings | taken_back).items():
        stored = current.as_json(name)
        if name in _COUNTING and wanted != stored:
            if name in taken_back:
                plan.changes.append(_kept(name, f"it stays {stored}. To delete what was counted, set it to 0"))
                continue
            if earlier.get(name) == wanted:
                plan.changes.append(_kept(name, f"it was set to {stored} after the file set it to {wanted}"))
                continue
        if name == "exclude_phrases":
            wanted, kept, own = merge_restrictions(file.settings.get(name), earlier.get(name), stored, lift)
            if own:
                plan.memory[name] = own
            if kept:
                plan.changes.append(_kept(name, f"it still has {_shown(kept)}. To clear it, write {name} = []"))
        if wanted != stored:
            plan.values[name] = wanted
            plan.changes.append(Change("change", "setting", name, f"{_shown(stored)} → {_shown(wanted)}"))
    _plan_synonyms(plan, file.synonyms, earlier_synonyms, current.synonyms)
    return plan


def _taken_back(earlier: Mapping[str, Any], declared: Mapping[str, Any], current: Settings) -> dict[str, Any]:
    """The default of each setting that left the file, unless someone has set it since."""
    known, _ = Settings.from_stored(earlier)
    gone = (name for name in known.differences() if name not in declared)
    return {name: Settings().as_json(name) for name in gone if current.as_json(name) == earlier[name]}


def _plan_synonyms(plan: SettingsPlan, declared: Sequence[str], earlier: Sequence[str], stored: Sequence[str]) -> None:
    wanted = {meaning_of(entry): entry for entry in declared}
    gone = set(map(meaning_of, earlier)) - wanted.keys()
    present = set(map(meaning_of, stored))
    added = [entry for meaning, entry in wanted.items() if meaning not in present]
    removed = [entry for entry in stored if meaning_of(entry) in gone]
    plan.changes.extend(Change("add", "synonym", entry) for entry in added)
    plan.changes.extend(Change("remove", "synonym", entry) for entry in removed)
    if added or removed:
        plan.values["synonyms"] = [entry for entry in stored if meaning_of(entry) not in gone] + added
    if declared:
        plan.memory["synonyms"] = list(declared)


def _kept(name: str, reason: str) -> Change:
    return Change("keep", "setting", name, reason)


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
