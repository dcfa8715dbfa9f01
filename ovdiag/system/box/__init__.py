"""Reads a box, or a copy of its files, without root or any outside program."""
