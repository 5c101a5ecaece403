"""The ward board: who is at risk now, from the topics."""
