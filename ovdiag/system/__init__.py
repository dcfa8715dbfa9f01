"""Facts and counters of the box. Imports neither OpenVINO nor Qt."""
