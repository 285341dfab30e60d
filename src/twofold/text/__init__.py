"""The one definition of a term, for pages and queries alike."""
