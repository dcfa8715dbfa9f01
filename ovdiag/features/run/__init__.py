"""Runs one model with one set of settings: `ovdiag run`, and the Live tab."""
