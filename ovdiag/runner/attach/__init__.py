"""Looks into a program that is already running."""
