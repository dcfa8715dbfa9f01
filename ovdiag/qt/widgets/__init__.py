"""Parts that the tabs, the windows and the report card share."""
