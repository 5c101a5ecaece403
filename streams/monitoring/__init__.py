"""Metrics, health and logs, none of which hold anything about a patient."""
