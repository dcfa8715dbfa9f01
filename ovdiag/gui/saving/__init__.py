"""Pictures and reports to files, and back."""
