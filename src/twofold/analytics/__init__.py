"""What people ask, and what the pages do not answer."""
