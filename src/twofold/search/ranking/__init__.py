"""From the legs' candidates to one order."""
