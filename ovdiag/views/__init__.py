"""What is said of a report, and the drawers that put it in a terminal or in Markdown."""
