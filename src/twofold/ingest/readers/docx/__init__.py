"""Reads Word documents into markdown."""
