"""Keeps a knowledge base in sync with files and folders."""
