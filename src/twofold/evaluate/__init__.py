"""Measures a knowledge base on questions, and tunes its settings by them."""
