"""Looks inside the user's own program: `ovdiag trace` and `ovdiag watch`."""
