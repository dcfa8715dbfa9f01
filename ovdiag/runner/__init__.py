"""Starts, talks to, watches and stops engines."""
