"""What the window knows, and the work that changes it. No widgets."""
