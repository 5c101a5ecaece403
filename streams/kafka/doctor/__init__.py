"""Check a deployment from the outside, by reading only, and say what to fix."""
