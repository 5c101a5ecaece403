"""The default method: monotone measures and patterns in mmHg, added up as log-odds."""
