"""What a caller gets: hits, snippets and a chatbot's context."""
