"""Where cohorts come from: folders, WFDB records and the simulated ward."""
