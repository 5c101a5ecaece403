"""The parts of the simulated ward."""
