"""Tries the changes that could make a model faster, and combines those that do."""
