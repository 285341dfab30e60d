"""The small facts that a search is planned from: the active generation, and a few records such as the settings.

An open knowledge base remembers the state that it saw last, so that a search need not read it before anything else.
"""

from typing import Any

from twofold.search.calibration import without_drift
from twofold.search.rule_records import RULES
from twofold.stores.calibration_record import CALIBRATION
from twofold.stores.lineage import LARGEST_FAMILY
from twofold.stores.protocol import Store
from twofold.stores.questions import State, StoredState
from twofold.stores.settings_record import SETTINGS

# A state's records start with these, in this order.
SEARCH_RECORDS = (SETTINGS, RULES, CALIBRATION, LARGEST_FAMILY)


def last_seen(store: Store, question: State) -> StoredState | None:
    state: StoredState | None = store.cache.get(question)
    return state


def read(store: Store, question: State) -> StoredState:
    return remember(store, question, StoredState(*store.generation_and(*question.records)))


def remember(store: Store, question: State, state: StoredState) -> StoredState:
    store.cache.put(question, state)
    return state


def is_same(state: StoredState, other: StoredState) -> bool:
    """Whether a search that was planned from one state would be planned in the same way from the other."""
    return _what_matters(state) == _what_matters(other)


def _what_matters(state: StoredState) -> tuple[Any, ...]:
    generation, (settings, rules, calibration, *more) = state
    languages = generation and tuple(generation.other_languages)  # A generation's equality ignores its other languages.
    return generation, languages, settings, rules, without_drift(calibration), more
