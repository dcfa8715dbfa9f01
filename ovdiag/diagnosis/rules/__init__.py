"""One module for each check. `judge` turns its evidence into findings."""
