"""Pure rules: measurements in, findings out. No I/O, clock, Qt or OpenVINO."""
