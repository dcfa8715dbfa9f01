"""Starts a program with the probe in it, and records what it does with OpenVINO."""
