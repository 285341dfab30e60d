"""The public API. It wires the parts together, and holds no ranking logic. Each module has the calls of one job."""

from twofold.kb.applying import Applying
from twofold.kb.curating import Curating
from twofold.kb.evaluating import Evaluating
from twofold.kb.measuring import Measuring
from twofold.kb.reading import PageEntry, Reading
from twofold.kb.searching import PublicPolicy, Searching
from twofold.kb.writing import Writing

__all__ = ["KnowledgeBase", "PageEntry", "PublicPolicy"]


class KnowledgeBase(Measuring, Evaluating, Searching, Applying, Curating, Reading, Writing):
    """A collection of pages that can be searched, with its settings and rules. `twofold.open` makes one.

    Threads may share it. Besides the errors that each method lists, any method raises `InvalidInput` for an argument
    that it cannot use, and `StoreError` if the store cannot be read or written. A method that embeds text raises
    `ModelError` if the model cannot be loaded.
    """
