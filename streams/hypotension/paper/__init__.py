"""The method of Ghosh et al.: contrast patterns of per-window SAX, which vote."""
