"""The causes and the layers, in the Diagnose tab."""
