"""Frozen records that every layer shares. Needs only the standard library."""
