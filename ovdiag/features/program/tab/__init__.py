"""A program in the window: choosing it, its Live tab and its Diagnose tab."""
