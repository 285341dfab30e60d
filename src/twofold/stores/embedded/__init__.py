"""The default store: SQLite is the only truth, with disposable keyword and vector indexes beside it."""
