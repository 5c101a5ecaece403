"""The demo: a broker, a worker and a ward, started and stopped together."""
