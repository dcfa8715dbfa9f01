"""Says why a GPU is missing or held back: `ovdiag doctor`, and the This box tab."""
