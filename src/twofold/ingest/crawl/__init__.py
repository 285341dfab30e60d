"""Makes a knowledge base follow a web site. In doubt, nothing is deleted or overwritten."""
