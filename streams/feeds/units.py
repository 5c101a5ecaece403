"""Units as they are spelled, and conversion to the product's. An unknown one is never guessed."""

import re
from functools import lru_cache

from streams.feeds.codes import mdc_number
from streams.feeds.lab_tests import LAB_TESTS, PRESSURE_FACTORS
from streams.feeds.site import Site

_NOISE = re.compile(r"\{[^{}]*\}|^(?:x|cells)|[\s/\[\]()^*°_]|(?<=10)e(?=\d)")
_PLAIN = str.maketrans("µμ³⁶⁹\N{MULTIPLICATION SIGN}", "uu369x")
_SPELLINGS = {
    spelling: unit
    for unit, spellings in {
        "mmhg": "266016 mdcdimmmhg millimetermercurycolumn",
        "kpa": "265987 mdcdimkilopascal",
        "cmh2o": "266048 mdcdimcmh2o mbar hpa",
        "cel": "268192 mdcdimdegc c degc celsius",
        "degf": "266560 mdcdimfahr f fahrenheit",
        "%": "262688 percent",
        "s": "sec sec. secs second seconds",
        "iul": "unitsl unitl intunitl",
        "gdl": "gmdl",
        "ugl": "mcgl",
        "umoll": "micromoll mcmoll",
        "109l": "giga.l-1 gigal gptl",
        "103ul": "kul kmcl kmm3 kcumm 103mm3 103mcl"
        " thouul thoumm3 thoucumm thousul thousandul 1000ul",
        "mm3": "cumm",
    }.items()
    for spelling in spellings.split()
}


@lru_cache(maxsize=1024)
def plain(spelling: str) -> str:
    """One key for all spellings of a unit: `mm[Hg]`, `Mmhg`, `mm(hg)` and `266016` agree."""
    key = _NOISE.sub("", str(mdc_number(spelling) or spelling).translate(_PLAIN).lower())
    key = _SPELLINGS.get(key, key)
    # Without their slash, "per microlitre" and "units per litre" would be the same letters.
    if key in ("ul", "mcl", "mm3") and not spelling.lower().endswith("/l"):
        return "perul"
    return key


def _scales(unit: str, factors: dict[str, float]) -> dict[str, tuple[float, float]]:
    return {plain(name): (0.0, factor) for name, factor in ({unit: 1.0} | factors).items()}


# For each measure, what to add to a value in each unit, and what to multiply it by then.
_SCALES = {name: _scales(test.unit, test.factors) for name, test in LAB_TESTS.items()} | {
    "map": _scales("mm[Hg]", PRESSURE_FACTORS),
    "TEMP": {"cel": (0.0, 1.0), "degf": (-32.0, 5 / 9)},
}


class Units:
    """Converts with the built-in spellings and a site's own."""

    def __init__(self, site: Site) -> None:
        self._own = {own.casefold(): usual for own, usual in site.unit_spellings.items()}
        self._missing = {name.lower(): unit for name, unit in site.missing_units.items()}
        self._scale = lru_cache(maxsize=1024)(self._find_scale)

    def convert(self, measure: str, value: float, spellings: tuple[str, ...]) -> float | None:
        """`value` in the product's unit of a lab test, `map` or `TEMP`; None if it cannot be."""
        scale = self._scale(measure, spellings)
        if scale is None:
            return None
        return value if scale == (0.0, 1.0) else float(f"{(value + scale[0]) * scale[1]:.5g}")

    def _find_scale(self, measure: str, spellings: tuple[str, ...]) -> tuple[float, float] | None:
        for spelling in spellings or (self._missing.get(measure.lower(), ""),):
            if scale := _SCALES[measure].get(plain(self._own.get(spelling.casefold(), spelling))):
                return scale
        return None
