"""From a source to the store: source, markdown, chunks, terms, vectors."""
