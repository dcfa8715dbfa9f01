"""Reports to files and back, their redaction, and the history."""
