"""The Faust worker: agents, tables and the checkpoint."""
