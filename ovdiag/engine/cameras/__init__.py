"""Many cameras, each with its own clock, on models that they share."""
