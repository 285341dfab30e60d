"""Reads tables and help-desk exports, a page a row."""
