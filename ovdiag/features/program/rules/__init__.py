"""Rules for a watched program."""
