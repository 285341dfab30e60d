"""Reads a query into weighted terms, corrections and literals."""
