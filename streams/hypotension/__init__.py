"""Acute hypotension from mean arterial pressure: SAX and distinguishing subsequences."""
