"""A Report to and from files."""
