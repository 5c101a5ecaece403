"""Replay a cohort, judge the result beside a simple rule, and report it."""
