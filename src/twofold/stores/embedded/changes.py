"""The log that tells a derived index which chunks to look at again."""

from dataclasses import dataclass
from typing import Literal

from twofold.stores.embedded.database import Connection
from twofold.stores.errors import StaleGeneration


@dataclass(frozen=True)
class ChangeLog:
    generation: int
    leg: Literal["keyword", "vector"]

    def span(self, db: Connection) -> tuple[int, int]:
        """The last change that was dropped from the log, and the last one made."""
        row = db.execute(
            f"""SELECT {self.leg}_floor, (SELECT max(number) FROM changes WHERE generation = g.key AND leg = ?)
                FROM generations g WHERE key = ?""",
            (self.leg, self.generation),
        ).fetchone()
        if row is None:
            raise StaleGeneration
        return row[0], row[1] or row[0]

    def reaches(self, db: Connection, number: int) -> bool:
        """Whether the log has everything after this change. It may be truncated, or be restored from a backup."""
        known = "SELECT 1 FROM changes WHERE generation = ? AND leg = ? AND number = ?"
        return number == self.span(db)[0] or bool(db.execute(known, (self.generation, self.leg, number)).fetchall())

    def count_since(self, db: Connection, number: int) -> int:
        query = "SELECT count(*) FROM changes WHERE generation = ? AND leg = ? AND number > ?"
        return int(db.execute(query, (self.generation, self.leg, number)).fetchone()[0])

    def chunks_since(self, db: Connection, number: int) -> list[int] | None:
        if not self.reaches(db, number):
            return None
        rows = db.execute(
            "SELECT DISTINCT chunk FROM changes WHERE generation = ? AND leg = ? AND number > ?",
            (self.generation, self.leg, number),
        )
        return [chunk for (chunk,) in rows]

    def forget(self, db: Connection, number: int) -> None:
        """Drop the changes that the index on disk has applied."""
        db.execute(
            "DELETE FROM changes WHERE generation = ? AND leg = ? AND number <= ?", (self.generation, self.leg, number)
        )
        floor = f"{self.leg}_floor"
        db.execute(f"UPDATE generations SET {floor} = max({floor}, ?) WHERE key = ?", (number, self.generation))
