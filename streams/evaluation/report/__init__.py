"""`report.html`: one page with no script, that needs no network."""
