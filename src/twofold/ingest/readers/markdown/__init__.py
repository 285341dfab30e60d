"""Reads markdown and its dialects."""
