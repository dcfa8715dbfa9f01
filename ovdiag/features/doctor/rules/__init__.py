"""Rules for the box itself: why a GPU is missing or held back."""
