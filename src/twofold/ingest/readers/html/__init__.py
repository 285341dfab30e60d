"""Reads HTML into markdown."""
