"""What a hypotensive episode is, and how early a warning of one must come, in minutes."""

from typing import Final

LOW_MAP: Final = 60.0
WINDOW_MINUTES: Final = 30
LOW_MINUTES: Final = 27
SHORTEST_LEAD: Final = 5
LONGEST_LEAD: Final = 60
