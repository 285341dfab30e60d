"""Makes questions without labels, from the identifiers in a knowledge base's own pages."""

import random
from collections import defaultdict

from twofold.errors import InvalidInput
from twofold.evaluate.datasets import Question
from twofold.records import ALL
from twofold.settings import Settings
from twofold.stores.filters import Scope
from twofold.stores.protocol import Store
from twofold.text.analysis import analyser_for, form_of
from twofold.text.literals import Shape, shape_of
from twofold.text.plain import plain

_SENTENCES = (
    "I keep getting {} since the last update, what should I do?",
    "can you explain what {} means and where it comes from",
    "our setup fails with {} after a restart, how do I fix it?",
)
_FEW_PAGES = 3


def identifier_questions(store: Store, settings: Settings, most: int) -> list[Question]:
    """An identifier's right pages have it in their title, or are the few that contain it. This reads no index."""
    generation = store.generation()
    analyser = analyser_for(generation.language if generation else "en")
    scope = Scope(groups=ALL, hide_junk=settings.hide_junk, kept_pages=settings.keep_pages)
    titled, containing = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    spellings: dict[str, str] = {}
    for page in filter(None, (store.page(page_id, scope) for page_id in sorted(store.page_versions([""])))):
        for text, pages_of in ((page.title, titled), (f"{page.title}\n{plain(page.text)}", containing)):
            for token in set(analyser.tokens(text)):
                for form in token.forms:
                    pages_of[form].add(page.id)
                if token.forms and "'" not in token.text and shape_of(token.text) in (Shape.CODE, Shape.SYMBOL):
                    form = form_of(token.text)
                    spellings[form] = min(token.text, spellings.get(form, token.text))
    right = {}
    for form, text in sorted(spellings.items()):
        is_rare = len(containing[form]) <= _FEW_PAGES
        if is_rare or (shape_of(text) is Shape.CODE and 0 < len(titled[form]) <= _FEW_PAGES):
            right[text] = dict.fromkeys(sorted(titled[form] or containing[form]), 1)
    if not right:
        raise InvalidInput("No page has an identifier of its own. Give a CSV file of question and page instead.")
    chosen = random.Random(0).sample(list(right), min(most, len(right)))
    return [
        Question(f"{style}-{number}", template.format(text), right[text])
        for number, text in enumerate(chosen)
        for style, template in (("bare", "{}"), ("sentence", _SENTENCES[number % len(_SENTENCES)]))
    ]
