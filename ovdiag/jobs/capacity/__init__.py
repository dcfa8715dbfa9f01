"""Finds the most cameras that a box can take."""
