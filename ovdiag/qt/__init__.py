"""The Qt drawer, and the widgets and charts that tabs and pictures are made of."""
