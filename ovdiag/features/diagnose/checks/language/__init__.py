"""The checks that a language model has in place of the usual ones."""
