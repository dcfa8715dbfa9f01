"""Frames from a source, through one or several models."""
