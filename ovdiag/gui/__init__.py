"""The window around the features' tabs: its sidebar, its state, and saving."""
