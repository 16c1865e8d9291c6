"""Numbers, effects and measures as they read in a sentence, a table or on an axis."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import exp, floor, isfinite, log10

import numpy as np

from shollkit.measure.names import label_of, unit_of
from shollkit.phrases import joined, one, plural
from shollkit.stats.analysis import Analysis
from shollkit.stats.design.scales import SCALES

MISSING = "–"
_COUNTED = ("intersections", "forks", "tips")


def number(value: float, digits: int = 3) -> str:
    """Rounded to significant digits, but never into the whole part, with a true minus sign."""
    if not isfinite(value):
        return MISSING
    if abs(value) < 1e-12:
        return "0"
    decimals = max(digits - 1 - floor(log10(abs(float(f"{value:.{digits}g}")))), 0)
    return (f"{value:,.{decimals}f}" if decimals < 7 else f"{value:.{digits - 1}e}").replace("-", "−")


def p_value(p: float, alpha: float) -> str:
    """Two digits, or as many as it takes not to round across alpha."""
    if p < min(0.001, alpha):
        return f"< {min(0.001, alpha):g}"
    for digits in range(2, 7):
        if (float(f"{p:.{digits}g}") < alpha) == (p < alpha):
            break
    return number(p, digits)


def stated(name: str, p: float, alpha: float) -> str:
    """Such as 'p = 0.012' or 'q < 0.001', with spaces that do not break."""
    text = p_value(p, alpha)
    return f"{name} {text if text.startswith('<') else f'= {text}'}".replace(" ", "\u00a0")


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def abridged(names: Iterable[str], longest: int) -> dict[str, str]:
    """Short forms of long names. Words that every name has are left out, as they tell none apart."""
    words = {name: re.findall(r"[^\s_/-]+[\s_/-]*|[\s_/-]+", name) for name in names}
    common = set.intersection(*map(set, words.values())) if len(words) > 1 else set()
    short = {name: re.sub("…+", "…", "".join("…" if w in common else w for w in own)) for name, own in words.items()}
    distinct = len(set(short.values())) == len(short)
    return {name: short[name] if distinct and len(name) > longest else name for name in words}


def term_name(term: str, analysis: Analysis) -> str:
    """Such as 'genotype × sex'."""
    return " × ".join(next(own.factors for own in analysis.layout.coding.terms if own.name == term))


@dataclass(frozen=True)
class Scale:
    """The scale that an effect was estimated on. On a logarithmic one, effects are ratios."""

    name: str
    unit: str = ""

    @property
    def is_log(self) -> bool:
        return self.name.startswith("ln")

    def shown(self, effect: float) -> float:
        return exp(min(effect, 700)) if self.is_log else effect

    def change(self, effect: float) -> str:
        """Such as '23% lower' or '4.1 µm higher'."""
        direction = "higher" if effect > 0 else "lower"
        if self.is_log:
            percent = 100 * abs(self.shown(effect) - 1)
            return f"{number(percent, 2)}% {direction}"
        return " ".join(filter(None, (number(abs(effect)), self.unit, direction)))

    def span(self, lower: float, upper: float) -> str:
        """Such as '12% to 33% lower' or '5% lower to 9% higher'."""
        if (lower > 0) != (upper > 0):
            return f"{self.change(lower)} to {self.change(upper)}"
        near, far = sorted((lower, upper), key=abs)
        return f"{self.change(near).split()[0]} to {self.change(far)}"


LEVEL = Scale("ln(area)")


class Words:
    """The names and units of one analysis."""

    def __init__(self, analysis: Analysis) -> None:
        settings, measures = analysis.settings, analysis.measures
        self.alpha = settings.alpha
        self.coverage = f"{100 * (1 - settings.alpha):g}%"
        self.radius_unit = "% of reach" if measures.scale_to_reach else "µm"
        distance = "Path distance from the soma" if measures.distance == "path" else "Distance from the soma"
        self.radius_axis = f"{distance} ({self.radius_unit})"
        self.response = label_of(settings.response)
        self.quantity = f"the {'number of ' * self.response.startswith(_COUNTED)}{self.response}"
        self.profile = "Sholl profile" if settings.response == "intersections" else f"profile of {self.response}"
        self.response_axis = self.axis(settings.response)
        self._response_column = settings.response
        unit = unit_of(settings.response) or (self.response.split()[0] if self.response.startswith(_COUNTED) else "")
        unit = "units of √n" if settings.transform == "sqrt" else unit
        self.area = f"area under the {self.profile}"
        self.curve_scale = SCALES[settings.transform]
        self.radius_scale = Scale(analysis.scale, unit)
        self.animal, self.animals = analysis.layout.noun, plural(analysis.layout.noun)
        # What the tests rest on: the animal, or the litter above it.
        self.unit, self.units = analysis.layout.block_noun, analysis.layout.block_nouns

    def renamed(self, text: str) -> str:
        """One of our own fixed sentences, with the animals called what they are."""
        return (
            text.replace("an animal", one(self.animal)).replace("animals", self.animals).replace("animal", self.animal)
        )

    def axis(self, column: str) -> str:
        unit = unit_of(column, self.radius_unit)
        return capitalized(label_of(column)) + (f" ({unit})" if unit else "")

    def endpoint(self, column: str) -> str:
        if column == "level":
            return "level"
        return f"sum of {self.response.removesuffix(' per shell')}" if column == "sum" else label_of(column)

    def endpoint_unit(self, column: str) -> str:
        return unit_of(self._response_column if column in ("sum", "peak") else column, self.radius_unit)

    def endpoint_axis(self, column: str) -> str:
        unit = self.endpoint_unit(column)
        return capitalized(self.endpoint(column)) + (f" ({unit})" if unit else "")

    def radii(self, first: float, last: float) -> str:
        return self.with_unit(f"{first:g}" if first == last else f"{first:g}–{last:g}")

    def runs(self, radii: np.ndarray, chosen: np.ndarray) -> str:
        """The chosen radii with neighbours merged, such as '10–30 and 60 µm'."""
        edges = np.flatnonzero(np.diff(np.concatenate([[0], chosen, [0]]))).reshape(-1, 2)
        ends = [dict.fromkeys(f"{radius:g}" for radius in radii[[start, stop - 1]]) for start, stop in edges]
        return self.with_unit(joined("–".join(pair) for pair in ends))

    def with_unit(self, radii: str) -> str:
        return radii + ("" if self.radius_unit.startswith("%") else "\u00a0") + self.radius_unit
