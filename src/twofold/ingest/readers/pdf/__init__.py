"""Reads PDF into markdown."""
