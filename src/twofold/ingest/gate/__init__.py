"""Decides the state and the groups of every page on its way in. Start with `gate.py`."""
