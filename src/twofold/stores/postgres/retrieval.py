"""Answers a search's questions about one generation."""

import json
from collections.abc import Sequence

from twofold.records import Vector
from twofold.stores.postgres import keyword_leg, lookups, tallies, vector_leg
from twofold.stores.postgres.database import Database, MissingTable
from twofold.stores.postgres.exchange import Answer
from twofold.stores.postgres.statements import Binder, Rows, Statement, Tables, key_of
from twofold.stores.postgres.visibility import Visible
from twofold.stores.protocol import Found, KeywordQuery, Leg, Needle, Passage, StaleGeneration, best_first
from twofold.stores.rows import CHUNK_COLUMNS, chunk
from twofold.stores.scope import Scope
from twofold.text.spelling import within_edits


class Retrieval:
    def __init__(self, database: Database, tables: Tables) -> None:
        self._database, self.tables = database, tables
        # Asked last, since a replaced generation's tables outlive it for a moment.
        self._is_live = Statement("SELECT true FROM generations WHERE key = $1", [tables.key])

    def read(self, *statements: Statement) -> list[Rows]:
        [answer] = self._database.read_apart([[*statements, self._is_live]], {}, None)
        if error := self._error(answer):
            raise error
        return answer.rows[:-1]

    def retrieve(
        self, scope: Scope, keyword: KeywordQuery | None, vector: Vector | None, pool: int, seconds: float | None
    ) -> tuple[Leg, Leg]:
        bm25 = None if keyword is None else keyword_leg.bm25(self.tables, scope, keyword, pool)
        knn = None if vector is None else vector_leg.knn(self.tables, scope, vector, pool)
        asked = [[leg, self._is_live] for leg in (bm25, knn) if leg]
        legs = map(self._leg, self._database.read_apart(asked, vector_leg.settings(pool), seconds))
        return next(legs) if bm25 else Leg(), next(legs) if knn else Leg()

    def holders(self, scope: Scope, needles: Sequence[Needle], pages: int) -> list[list[Found]]:
        answers: dict[Needle, list[Found]] = {}
        left, limit = list(dict.fromkeys(needles)), 4 * pages
        while left:
            asked = [lookups.holders(self.tables, scope, needle, limit) for needle in left]
            read = dict(zip(left, self.read(*asked), strict=True))
            answers |= {needle: best_first({Found(*row) for row in rows}) for needle, rows in read.items()}
            # Long pages may have filled a list.
            left = [one for one in left if len(read[one]) == limit and len({f.page for f in answers[one]}) < pages]
            limit *= 8
        return [answers[needle] for needle in needles]

    def frequencies(self, scope: Scope, terms: Sequence[str]) -> tuple[int, list[int]]:
        tables = self.tables
        totals, counts = self.read(tallies.totals(tables.kb, tables.key), lookups.frequencies(tables, scope, terms))
        chunks = dict(totals).get("chunks", 0)
        return chunks, [min(count, chunks) for (count,) in counts]

    def similar_forms(self, scope: Scope, word: str, edits: int) -> list[str]:
        [alike] = self.read(lookups.spelt_alike(self.tables, word, edits))
        near = within_edits(word, [form for (form,) in alike], edits)
        return [form for (form,) in self.read(lookups.commonest(self.tables, scope, near))[0]] if near else []

    def passages(self, scope: Scope, keys: Sequence[int]) -> dict[int, Passage]:
        bind = Binder()
        return self._passages(bind, scope, f"c.key = ANY({bind(keys, 'bigint[]')})")

    def neighbours(self, scope: Scope, page: str, first: int, last: int) -> list[Passage]:
        bind = Binder()
        positions = f"c.position BETWEEN {bind(first, 'bigint')} AND {bind(last, 'bigint')}"
        near = self._passages(bind, scope, f"c.page = {bind(key_of(self.tables.kb, page), 'uuid')} AND {positions}")
        return sorted(near.values(), key=lambda one: one.position)

    def _passages(self, bind: Binder, scope: Scope, test: str) -> dict[int, Passage]:
        text = f"""SELECT c.key, c.id, c.position, d.title, d.url, d.metadata, {CHUNK_COLUMNS}
                   FROM (SELECT c.*, p.id FROM {Visible(bind, self.tables, scope).few_rows} AND {test} OFFSET 0) c,
                       LATERAL (SELECT title, url, metadata FROM page_texts WHERE page = c.page OFFSET 0) d,
                       LATERAL (SELECT * FROM {self.tables.texts} WHERE chunk = c.key OFFSET 0) x"""
        return {
            key: Passage(page, position, title, url, json.loads(metadata), chunk(*columns))
            for key, page, position, title, url, metadata, *columns in self.read(Statement(text, bind.values))[0]
        }

    def _leg(self, answer: Answer) -> Leg:
        error = self._error(answer)
        return Leg([] if error else best_first(Found(*row) for row in answer.rows[0]), error, answer.ms)

    def _error(self, answer: Answer) -> Exception | None:
        if isinstance(answer.error, MissingTable):
            return answer.error if self._database.read(self._is_live)[0] else StaleGeneration()
        return answer.error or (None if answer.rows[-1] else StaleGeneration())
