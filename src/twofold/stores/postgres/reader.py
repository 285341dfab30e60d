"""The `IndexReader` on PostgreSQL."""

from collections.abc import Sequence

from twofold.records import Generation, Vector
from twofold.stores.errors import StaleGeneration
from twofold.stores.filters import Scope
from twofold.stores.postgres import keyword_leg, lookups, tallies, vector_leg
from twofold.stores.postgres.database import Database, MissingTable
from twofold.stores.postgres.exchange import Answer
from twofold.stores.postgres.statements import Binder, Rows, Statement, Tables, key_of
from twofold.stores.postgres.visibility import Visible
from twofold.stores.protocol import Found, KeywordQuery, Leg, Passage, PhraseQuery, best_first
from twofold.stores.rows import CHUNK_COLUMNS, passage
from twofold.text.spelling import within_edits


class GenerationReads:
    """Runs reads on one generation's tables, and raises `StaleGeneration` once those are no longer in use."""

    def __init__(self, database: Database, tables: Tables) -> None:
        self._database, self.tables = database, tables
        # Checked after each read, since a replaced generation's tables are dropped only a moment later.
        self._is_live = Statement("SELECT true FROM generations WHERE key = $1", [tables.key])

    def read(self, *statements: Statement) -> list[Rows]:
        [answer] = self._database.read_apart([[*statements, self._is_live]], {}, None)
        if error := self._error(answer):
            raise error
        return answer.rows[:-1]

    def legs(self, statements: Sequence[Statement], settings: dict[str, str], seconds: float | None) -> list[Leg]:
        """Each statement in a transaction of its own, so that it fails alone."""
        answers = self._database.read_apart([[one, self._is_live] for one in statements], settings, seconds)
        return [self._leg(answer) for answer in answers]

    def _leg(self, answer: Answer) -> Leg:
        error = self._error(answer)
        return Leg([] if error else best_first(Found(*row) for row in answer.rows[0]), error, answer.ms)

    def _error(self, answer: Answer) -> Exception | None:
        if isinstance(answer.error, MissingTable):
            return answer.error if self._database.read(self._is_live)[0] else StaleGeneration()
        return answer.error or (None if answer.rows[-1] else StaleGeneration())


class PostgresReader:
    is_remote = True

    def __init__(self, reads: GenerationReads, generation: Generation, scope: Scope) -> None:
        self.generation, self.scope = generation, scope
        self._tables, self._read, self._legs = reads.tables, reads.read, reads.legs

    def retrieve(
        self, keyword: KeywordQuery | None, vector: Vector | None, pool: int, seconds: float | None
    ) -> tuple[Leg, Leg]:
        bm25 = None if keyword is None else keyword_leg.bm25(self._tables, self.scope, keyword, pool)
        knn = None if vector is None else vector_leg.knn(self._tables, self.scope, vector, pool)
        legs = iter(self._legs([leg for leg in (bm25, knn) if leg], vector_leg.settings(pool), seconds))
        return next(legs) if bm25 else Leg(), next(legs) if knn else Leg()

    def matches(self, phrases: Sequence[PhraseQuery], pages: int) -> list[list[Found]]:
        answers: dict[PhraseQuery, list[Found]] = {}
        left, limit = list(dict.fromkeys(phrases)), 4 * pages
        while left:
            asked = [lookups.matches(self._tables, self.scope, phrase, limit) for phrase in left]
            read = dict(zip(left, self._read(*asked), strict=True))
            answers |= {phrase: best_first({Found(*row) for row in rows}) for phrase, rows in read.items()}
            # Ask for more where a few long pages took up the whole limit.
            left = [one for one in left if len(read[one]) == limit and len({f.page for f in answers[one]}) < pages]
            limit *= 8
        return [answers[phrase] for phrase in phrases]

    def frequencies(self, terms: Sequence[str]) -> tuple[int, list[int]]:
        counting = lookups.frequencies(self._tables, self.scope.groups_only, terms)
        totals, counts = self._read(tallies.totals(self._tables.kb, self._tables.key), counting)
        chunks = dict(totals).get("chunks", 0)
        return chunks, [min(count, chunks) for (count,) in counts]

    def similar_forms(self, word: str, edits: int) -> list[str]:
        [alike] = self._read(lookups.spelt_alike(self._tables, word, edits))
        near = within_edits(word, [form for (form,) in alike], edits)
        return [form for (form,) in self._read(lookups.commonest(self._tables, self.scope, near))[0]] if near else []

    def passages(self, keys: Sequence[int]) -> dict[int, Passage]:
        bind = Binder()
        return self._passages(bind, f"c.key = ANY({bind(keys, 'bigint[]')})") if keys else {}

    def neighbours(self, page: str, first: int, last: int) -> list[Passage]:
        bind = Binder()
        positions = f"c.position BETWEEN {bind(first, 'bigint')} AND {bind(last, 'bigint')}"
        near = self._passages(bind, f"c.page = {bind(key_of(self._tables.kb, page), 'uuid')} AND {positions}")
        return sorted(near.values(), key=lambda one: one.position)

    def _passages(self, bind: Binder, test: str) -> dict[int, Passage]:
        visible = Visible(bind, self._tables, self.scope)
        text = f"""SELECT c.key, c.id, c.position, d.title, d.url, d.metadata, {CHUNK_COLUMNS}
                   FROM (SELECT c.*, p.id FROM {visible.few_rows} AND {test} OFFSET 0) c,
                       LATERAL (SELECT title, url, metadata FROM page_texts WHERE page = c.page OFFSET 0) d,
                       LATERAL (SELECT * FROM {self._tables.texts} WHERE chunk = c.key OFFSET 0) x"""
        return {key: passage(*row) for key, *row in self._read(Statement(text, bind.values))[0]}
