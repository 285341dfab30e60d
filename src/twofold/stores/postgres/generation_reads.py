"""Runs reads on one generation's tables, and reports `StaleGeneration` once those are no longer in use."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from twofold.stores.errors import StaleGeneration
from twofold.stores.postgres.database import Database, MissingTable, Read
from twofold.stores.postgres.exchange import Answer
from twofold.stores.postgres.statements import Rows, Statement, Tables


class CheckedRead(NamedTuple):
    """One transaction. If one of the `extras` fails, the answer only lacks its rows and those of the later ones."""

    statements: Sequence[Statement]
    extras: Sequence[Statement] = ()
    seconds: float | None = None


class GenerationReads:
    def __init__(self, database: Database, tables: Tables) -> None:
        self._database, self.tables = database, tables
        # This follows each read's statements, since a replaced generation's tables are dropped only a moment later.
        self._is_live = Statement("SELECT true FROM generations WHERE key = $1", [tables.key])

    def read(self, *statements: Statement) -> list[Rows]:
        [answer] = self.read_apart([CheckedRead(statements)], {}, prepare=False)
        if answer.error:
            raise answer.error
        return answer.rows

    def read_apart(self, reads: Sequence[CheckedRead], settings: Mapping[str, str], prepare: bool) -> list[Answer]:
        """In one round trip. Each read fails alone."""
        sent = [
            Read([*read.statements, self._is_live, *read.extras], settings, read.seconds, prepare) for read in reads
        ]
        answers = self._database.read_apart(sent)
        for read, answer in zip(reads, answers, strict=True):
            if len(answer.rows) > len(read.statements):
                is_live = answer.rows.pop(len(read.statements))
                answer.error = None if is_live else StaleGeneration()
            elif isinstance(answer.error, MissingTable) and not self._database.read(self._is_live)[0]:
                answer.error = StaleGeneration()
        return answers
