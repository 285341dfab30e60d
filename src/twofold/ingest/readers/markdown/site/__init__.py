"""Takes the syntax of site generators out of markdown, and keeps the words that the site shows."""
