"""Keeps a knowledge base in sync with a web site. In doubt, nothing is deleted or overwritten."""
