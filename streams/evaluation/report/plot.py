"""The geometry of a chart. The template draws each mark, and escapes its text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from math import ceil, floor, log10

Ticks = Mapping[float, str]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Ticks = field(default_factory=dict)
    label: str = ""

    @classmethod
    def spanning(
        cls, low: float, high: float, label: str = "", *, share: bool = False, steps: int = 5
    ) -> "Axis":
        """From the round number below `low` to the one above `high`, in about so many steps."""
        rough = (high - low or 1) / steps
        unit = 10 ** floor(log10(rough))
        step = next(m * unit for m in (1, 2, 5, 10) if m * unit >= rough * 0.999)
        first = floor(low / step)
        values = [n * step for n in range(first, max(first + 1, ceil(high / step - 1e-9)) + 1)]
        ticks = {value: f"{value * 100:g}%" if share else f"{value:g}" for value in values}
        return cls(values[0], values[-1], ticks, label)

    def part(self, value: float) -> float:
        """How far along the axis a value is, held within 0 and 1."""
        return min(1.0, max(0.0, (value - self.low) / (self.high - self.low)))


@dataclass(frozen=True)
class Mark:
    tag: str
    attributes: dict[str, object]
    text: str = ""  # a label's content, and any other mark's tooltip


class Plot:
    """Marks are given in the axes' units. `style` names a class of the style sheet."""

    def __init__(
        self, title: str, x: Axis, y: Axis, size: tuple[int, int] = (440, 280), left: int = 56
    ) -> None:
        self.title, self.x, self.y = title, x, y
        self.width, self.height = size
        self.marks: list[Mark] = []
        self._left, self._right = left, self.width - 18
        self._top, self._bottom = 9, self.height - (42 if x.label else 7)
        self._draw_axes()

    def line(self, style: str, points: Iterable[tuple[float, float]]) -> None:
        """Points that fall on the same pixel are drawn once, which bounds the page's size."""
        pixels = (self._at(x, y) for x, y in points)
        runs = groupby(pixels, key=lambda pixel: (round(pixel[0]), round(pixel[1])))
        path = " ".join("{},{}".format(*next(run)) for _, run in runs)
        self._add("polyline", style, points=path)

    def dot(self, style: str, x: float, y: float, tooltip: str = "", radius: float = 3.5) -> None:
        across, down = self._at(x, y)
        self._add("circle", style, tooltip, cx=across, cy=down, r=radius)

    def box(
        self,
        style: str,
        xs: tuple[float, float],
        ys: tuple[float, float],
        opacity: float | None = None,
    ) -> None:
        (left, bottom), (right, top) = self._at(xs[0], ys[0]), self._at(xs[1], ys[1])
        size = {"width": round(right - left, 1), "height": round(bottom - top, 1)}
        self._add("rect", style, "", x=left, y=top, opacity=opacity, **size)

    def across(self, style: str, y: float) -> None:
        self.line(style, [(self.x.low, y), (self.x.high, y)])

    def upright(self, style: str, x: float) -> None:
        self.line(style, [(x, self.y.low), (x, self.y.high)])

    def _draw_axes(self) -> None:
        for value, text in self.y.ticks.items():
            self.across("grid", value)
            self._add("text", "tick end", text, x=self._left - 7, y=self._at(0, value)[1] + 4)
        if self.x.label:
            for value, text in self.x.ticks.items():
                self._add("text", "tick", text, x=self._at(value, 0)[0], y=self._bottom + 17)
            self._add(
                "text", "label", self.x.label, x=(self._left + self._right) / 2, y=self.height - 6
            )
        if self.y.label:
            turned = f"translate(12 {(self._top + self._bottom) / 2}) rotate(-90)"
            self._add("text", "label", self.y.label, transform=turned)

    def _at(self, x: float, y: float) -> tuple[float, float]:
        across = self._left + self.x.part(x) * (self._right - self._left)
        return round(across, 1), round(
            self._bottom - self.y.part(y) * (self._bottom - self._top), 1
        )

    def _add(self, tag: str, style: str, text: str = "", **attributes: object) -> None:
        self.marks.append(Mark(tag, {"class": style, **attributes}, text))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
