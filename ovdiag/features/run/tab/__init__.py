"""The Live tab of a model."""
