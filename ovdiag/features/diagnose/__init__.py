"""Names the cause of slowness or memory use, and proves its fix: `ovdiag diagnose`."""
