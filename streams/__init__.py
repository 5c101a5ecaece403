"""Early, explained warnings from ICU alarms, labs and pressures. See `streams.api`."""
