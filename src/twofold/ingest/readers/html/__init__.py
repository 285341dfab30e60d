"""From HTML to markdown: parsing, finding the main content, and writing it out."""
