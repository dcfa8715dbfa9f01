"""Figures and settings in words, shared by the terminal, the window and the findings."""
