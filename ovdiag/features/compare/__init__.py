"""Sets two runs against each other: `ovdiag compare`, and saved reports side by side."""
