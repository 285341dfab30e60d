"""Keeps the inverted index, to which writers only append.

A posting list has the chunks that contain one term in one field. Each row of the table is a block of such a list:

    chunks          the chunks' keys, in ascending order
    counts          the term frequency in each of them
    lengths         the number of terms that each of them has in this field
    holders         the number of chunks in the block
    size, letters   for an unstemmed word, its length and its set of letters, by which similar words are found

Removing chunks appends a row with empty arrays and a negative `holders`. So that column's sum is the term's document
frequency, and no row is ever updated. The removed keys stay in their blocks, where they lead to no chunk, until `merge`
rewrites the list.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from twofold.stores.postgres import tallies
from twofold.stores.postgres.statements import Connection, Tables, copy, run
from twofold.stores.schema import TERMS

FIELDS = {name: number for number, name in enumerate(TERMS.fields)}
# A full block fits in one of PostgreSQL's pages.
_BLOCK = 600
_LARGEST_SMALLINT = 32_767
# A list is merged once it has 8 times the rows that it needs and 4 more, or a fifth of its chunks were removed.
_ROWS_PER_BLOCK, _SPARE_ROWS, _MOST_DEAD = 8, 4, 0.2


def letters(word: str) -> int:
    """The set of the word's letters, as bits. One edit sets at most one bit, and clears at most one."""
    return sum({1 << ord(letter) % 31 for letter in word})


def change(
    db: Connection, tables: Tables, added: Mapping[int, Sequence[str]], removed: Sequence[Sequence[str]]
) -> None:
    """Add and remove chunks. Each is given as a row of `TERMS`, and the added ones by their keys."""
    if not added and not removed:
        return
    amounts = {"chunks": len(added) - len(removed), tallies.CHURN: len(added) + len(removed)}
    rows: list[tuple[Any, ...]] = []
    for name, field in FIELDS.items():
        new = {key: terms[field].split() for key, terms in sorted(added.items())}
        old = [terms[field].split() for terms in removed]
        amounts[name] = sum(map(len, new.values())) - sum(map(len, old))
        rows += _blocks(field, new)
        lost = Counter(term for terms in old for term in set(terms))
        rows += [(field, None, None, -count, term, "{}", "{}", "{}") for term, count in lost.items()]
    rows.sort(key=lambda row: row[4])  # The index is then written from end to end, each of its pages once.
    copy(db, tables.postings, rows)
    tallies.add(db, tables.kb, tables.key, amounts)


def _blocks(field: int, chunks: Mapping[int, list[str]]) -> Iterator[tuple[Any, ...]]:
    """The table's rows for one field of new chunks, which are given as their terms by their keys."""
    # A list is flat, with three entries for each posting: the chunk's key, the term frequency and the field's length.
    lists: defaultdict[str, list[str]] = defaultdict(list)
    for key, terms in chunks.items():
        chunk, length = str(key), str(min(len(terms), _LARGEST_SMALLINT))
        for term, count in Counter(terms).items():
            lists[term] += (chunk, "1" if count == 1 else str(min(count, _LARGEST_SMALLINT)), length)
    for term, entries in lists.items():
        spelling = (len(term), letters(term)) if field == FIELDS["forms"] and term.isalpha() else (None, None)
        for start in range(0, len(entries), 3 * _BLOCK):
            block = entries[start : start + 3 * _BLOCK]
            arrays = ("{" + ",".join(block[column::3]) + "}" for column in range(3))
            yield field, *spelling, len(block) // 3, term, *arrays


def fragmented(db: Connection, tables: Tables) -> list[tuple[str, int, int]]:
    """The lists that take many more rows than they need, or hold many removed chunks, with their sizes."""
    return run(
        db,
        f"""SELECT term, field, sum(abs(holders)) FROM {tables.postings} GROUP BY term, field
            HAVING count(*) > {_SPARE_ROWS} + sum(holders) * {_ROWS_PER_BLOCK} / {_BLOCK}
                OR sum(holders) < {1 - _MOST_DEAD} * sum(greatest(holders, 0))
            ORDER BY term, field""",
    )


def merge(db: Connection, tables: Tables, lists: Sequence[tuple[str, int, int]]) -> None:
    """Rewrite the lists in full blocks, without their removed chunks.

    One statement sees a write's rows and its chunks together or not at all, so this is safe beside writers.
    """
    run(
        db,
        f"""WITH old AS (
                DELETE FROM {tables.postings} WHERE ctid = ANY(ARRAY(
                    SELECT o.ctid FROM unnest($1::text[], $2::smallint[]) l (term, field), LATERAL (
                        SELECT ctid FROM {tables.postings} WHERE term = l.term AND field = l.field OFFSET 0) o))
                RETURNING *),
            lists AS (
                SELECT term, field, max(size) AS size, max(letters) AS letters, min(holders) < 0 AS has_dead,
                       array_agg(chunk) FILTER (WHERE chunk IS NOT NULL) AS chunks,
                       array_agg(count) FILTER (WHERE chunk IS NOT NULL) AS counts,
                       array_agg(length) FILTER (WHERE chunk IS NOT NULL) AS lengths
                FROM (SELECT term, field, size, letters, holders,
                             unnest(CASE WHEN holders > 0 THEN chunks ELSE '{{NULL}}' END) AS chunk,
                             unnest(counts) AS count, unnest(lengths) AS length FROM old) entries
                GROUP BY term, field)
            INSERT INTO {tables.postings}
            SELECT field, size, letters, block.holders, term, block.chunks, block.counts, block.lengths
            FROM (SELECT * FROM lists ORDER BY term, field) l, LATERAL (
                SELECT count(*) AS holders, array_agg(chunk) AS chunks, array_agg(count) AS counts,
                       array_agg(length) AS lengths
                FROM (SELECT *, row_number() OVER (ORDER BY chunk) AS turn
                      FROM unnest(l.chunks, l.counts, l.lengths) e (chunk, count, length)
                      WHERE NOT l.has_dead OR (SELECT true FROM {tables.chunks} WHERE key = e.chunk)) alive
                GROUP BY (turn - 1) / {_BLOCK}) block""",
        [term for term, _, _ in lists],
        [field for _, field, _ in lists],
    )
