"""Finds how many cameras a box can take: `ovdiag capacity`, and the Cameras tab."""
