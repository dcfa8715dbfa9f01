"""Turns a diagnosis's evidence into findings and advice. These rules are pure."""
