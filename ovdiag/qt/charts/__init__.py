"""Charts, and the series that they draw."""
