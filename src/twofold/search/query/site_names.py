"""Takes the site's own names out of a query. Nearly every page is about the product, so its name picks none out."""

from collections.abc import Sequence

from twofold.search.query.lexicon import Lexicon
from twofold.search.query.parse import Query, read_query
from twofold.stores.values import PhraseQuery
from twofold.text.analysis import Analyser
from twofold.text.site_names import Mention, longer_name, mentions_in, name_of, without_mentions

_MOST_LONGER_NAMES = 8  # The most that are looked up for one query.


def drop_site_names(query: Query, lexicon: Lexicon) -> Query:
    """The query as if it had not named the site, unless that is all that it asks. A quotation stays whole."""
    if not (mentions := mentions_in(query.text, lexicon.site_names)):
        return query
    text = without_mentions(query.text, _standing_alone(mentions, query.analyser, lexicon), query.analyser)
    if text == query.text:
        return query
    return read_query(text, query.analyser, lexicon.settings)._replace(kind=query.kind, is_finished=query.is_finished)


def _standing_alone(mentions: Sequence[Mention], analyser: Analyser, lexicon: Lexicon) -> list[Mention]:
    """The mentions that are not the start of a longer name that a title has too, as in "Acme Cloud Drive"."""
    # The pages that gave a name may have been restricted since.
    visible = {name for name in set(map(name_of, mentions)) if any(lexicon.frequencies(analyser.phrase(name))[1])}
    longer_names = [
        PhraseQuery(("title",), analyser.phrase(name)) if name else None for name in map(longer_name, mentions)
    ]
    asked = list(dict.fromkeys(filter(None, longer_names)))[:_MOST_LONGER_NAMES]
    # The query with the name has more words, so what is asked about it also serves the query without it.
    in_titles = lexicon.occurring(asked, usually=True)
    return [
        mention
        for mention, longer in zip(mentions, longer_names, strict=True)
        if name_of(mention) in visible and longer not in in_titles
    ]
