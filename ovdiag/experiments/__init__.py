"""Asks the runner for measurements: comparisons, and one module for each check."""
