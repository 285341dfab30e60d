"""The store on PostgreSQL with pgvector."""

from twofold.errors import StoreError
from twofold.stores.protocol import Store


def open_postgres(location: str, kb: str, create_store: bool, create_kb: bool) -> Store:
    try:
        import psycopg  # noqa: F401
        import psycopg_pool  # noqa: F401
    except ImportError as error:
        raise StoreError('A PostgreSQL store needs its driver. Install it with `pip install ".[postgres]"`.') from error
    from twofold.stores.postgres.store import PostgresStore

    return PostgresStore(location, kb, create_store, create_kb)
