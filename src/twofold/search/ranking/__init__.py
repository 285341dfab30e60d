"""Turns the results of the keyword and vector legs into one order."""
