"""Times many models on many devices: `ovdiag matrix`."""
