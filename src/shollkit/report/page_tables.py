"""The report's tables, as text ready to be set."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from shollkit.report.groups import sample_sizes
from shollkit.report.text.words import LEVEL, MISSING, Scale, Words, capitalized, number, p_value, term_name
from shollkit.stats.analysis import Analysis

MOST_ROWS = 200
_CORRECTIONS = {
    "bh": "BH",
    "by": "BY",
    "bonferroni": "Bonferroni",
    "holm": "Holm",
    "resel": "Resels",
    "rft": "Random field",
    "max": "Maximum",
    "cluster": "Cluster",
}
_SUMMARISED = (
    *("sum_intersections", "auc", "peak", "peak_radius", "enclosing_radius", "total_length", "stems", "total_tips"),
    *("total_forks", "max_distance", "hull_area", "soma_area"),
)
_SUMMARIES = {"Mean": "mean", "SD": "std", "Least": "min", "Median": "median", "Most": "max"}

Columns = Callable[[dict[str, Any]], dict[str, str]]  # a row of results -> heading -> text


@dataclass(frozen=True)
class Table:
    caption: str
    rows: list[dict[str, str]]  # heading -> text
    names: int = 1  # how many of the first columns hold words and not numbers
    marked: list[bool] = field(default_factory=list)  # the rows to set in bold
    note: str = ""
    links: list[dict[str, str]] = field(default_factory=list)  # for each row, heading -> address

    @property
    def headings(self) -> list[str]:
        """Those of the columns that hold anything."""
        every = dict.fromkeys(heading for row in self.rows for heading in row)
        return [heading for heading in every if any(row.get(heading) for row in self.rows)]


class PageTables:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.words, self.alpha = analysis, Words(analysis), analysis.settings.alpha

    def design(self) -> Table:
        sizes = sample_sizes(self.analysis, self.analysis.factors).loc[self.analysis.groups]
        rows = [
            {
                ", ".join(self.analysis.factors) + "\u200b": str(group),  # never equal to one of our own headings
                capitalized(self.words.animals): str(row["animals"]),
                "Cells": f"{row['cells']:,}",
                f"Cells per {self.words.animal}": "–".join(dict.fromkeys((str(row["fewest"]), str(row["most"])))),
            }
            for group, row in sizes.iterrows()
        ]
        references = ", ".join(levels[0] for levels in self.analysis.levels.values())
        return Table("Groups", rows, note=f"Reference: {references}.") if references else Table("Groups", [])

    def overall(self) -> Table:
        tests = _records(self.analysis.overall)
        rows = [
            {"Term": self._name(row["term"]), "Test": row["test"]}
            | self._effect(row, LEVEL)
            | {"Statistic": _statistic(row), "p": self._p(row["p"])}
            for row in tests
        ]
        return Table("Level and shape", rows, 2, [row["p"] < self.alpha for row in tests], self._overall_note())

    def shape(self) -> Table:
        table = self.analysis.shape
        tested = _significant_if_many(table[table["p"].notna()], self.alpha)
        rows = [
            {"Contrast": row["contrast"], f"Within ({self.words.radius_unit})": f"{row['radius']:g}"}
            | self._test(row | {name: 100 * row[name] for name in ("estimate", "lower", "upper")}, Scale("x"))
            for row in tested
        ]
        note = "Differences are percentage points of a cell's area. A term's smallest q is the p of its test of shape."
        return Table("Shape: the share of the area within a radius", rows, 1, self._marks(tested), note * bool(rows))

    def measures(self) -> Table:
        """For a study with nothing to test."""
        metrics = self.analysis.metrics
        known = [name for name in _SUMMARISED if name in metrics and pd.api.types.is_numeric_dtype(metrics[name])]
        rows = [
            {"Measure": self.words.axis(name), "Cells": f"{len(values):,}"}
            | {heading: number(values.agg(how)) for heading, how in _SUMMARIES.items()}
            for name in known
            if len(values := metrics[name].dropna().astype(float))
        ]
        return Table("Measures of the cells", rows, note="metrics.csv has these and more for each cell.")

    def per_radius(self) -> Iterator[Table]:
        yield from self._by_term(
            self.analysis.per_radius,
            "Each radius",
            lambda row: {f"Radius ({self.words.radius_unit})": f"{row['radius']:g}"},
            lambda row: (
                self._test(row, self.words.radius_scale)
                | {
                    "FDR": f"{row['fdr']:.0%}" if row["fdr"] > 0 else "",
                    f"{capitalized(self.words.animals)}, cells": f"{row['animals']}, {row['cells']}",
                }
            ),
            self._radius_notes,
        )

    def endpoints(self) -> Iterator[Table]:
        yield from self._by_term(
            self.analysis.endpoints,
            "Endpoints",
            lambda row: {"Endpoint": self.words.endpoint_axis(row["endpoint"]) + (" †" if row["censored"] else "")},
            lambda row: self._test(row, Scale(row["scale"]), mixed=True),
            self._endpoint_notes,
        )

    def _by_term(
        self,
        results: pd.DataFrame,
        title: str,
        name: Columns,
        test: Columns,
        notes: Callable[[pd.DataFrame], list[str]],
    ) -> Iterator[Table]:
        """The means of two groups fit beside their tests. More get a table of their own."""
        beside, names = len(self.analysis.groups) <= 2, int("endpoint" in results)
        means = (
            f"Means count each {self.words.unit} once, as in the figures. The model's effects weight them by precision."
        )
        for index, (term, own) in enumerate(results.groupby("term", sort=False)):
            tested = _records(own[own["p"].notna()])
            if index == 0 and not beside:
                yield Table(f"{title}: means", [name(row) | self._means(row) for row in tested], names, note=means)
            rows = [name(row) | (self._means(row) if beside else {}) | test(row) for row in tested]
            note = " ".join([means] * beside + notes(own))
            yield Table(f"{title}: {self._name(term)}", rows, names, [row["q"] < self.alpha for row in tested], note)

    def _radius_notes(self, rows: pd.DataFrame) -> list[str]:
        untested = [
            f"Not tested at {self.words.runs(rows['radius'].to_numpy(), (rows['note'] == why).to_numpy())}: {why}."
            for why in rows.loc[rows["p"].isna(), "note"].unique()
        ]
        return ["FDR is the strictest of 5, 10 and 20% that q passes.", *_combined_note(rows), *untested]

    def _endpoint_notes(self, rows: pd.DataFrame) -> list[str]:
        tested = rows[rows["p"].notna()]
        notes = ["× marks a ratio."] if ((tested["scale"] != "x") & tested["estimate"].notna()).any() else []
        notes += ["† Censored: only a lower bound in cut cells."] if tested["censored"].any() else []
        return (
            notes
            + [
                f"{capitalized(self.words.endpoint(row['endpoint']))} was not tested: {row['note']}."
                for row in _records(rows[rows["p"].isna()])
            ]
            + _combined_note(rows)
        )

    def pairwise(self) -> Iterator[Table]:
        pairs = self.analysis.pairwise.dropna(subset="p")
        scales = dict(zip(self.analysis.endpoints["endpoint"], self.analysis.endpoints["scale"], strict=True))
        of_level = pairs["outcome"] == "level"
        for title, own in (
            ("areas", pairs[of_level]),
            ("endpoints", pairs[~of_level & (pairs["outcome"] != "radius")]),
        ):
            tested = _significant_if_many(own, self.alpha)
            rows = [
                {"Contrast": row["contrast"], "Outcome": self.words.endpoint_axis(row["outcome"]) * (title != "areas")}
                | self._test(row, Scale(scales.get(row["outcome"], LEVEL.name)), mixed=title != "areas")
                for row in tested
            ]
            note = "Only those that pass are shown. " * (len(tested) < len(own)) + "pairwise.csv has each radius too."
            if len(own):
                yield Table(f"Pairs of groups: {title}", rows, 1 + (title != "areas"), self._marks(tested), note)

    def _marks(self, rows: list[Any]) -> list[bool]:
        return [row["q"] < self.alpha for row in rows]

    def corrections(self) -> Table:
        table, (term, ran) = self.analysis.corrections, next(iter(self.analysis.procedure.terms.items()))
        rows = [
            {f"Radius ({self.words.radius_unit})": f"{row['radius']:g}", "Uncorrected": self._p(row["p"])}
            | {heading: self._p(row[name]) for name, heading in _CORRECTIONS.items()}
            for row in _records(table[(table["term"] == term) & table["p"].notna()])
        ]
        note = (
            f"For comparison only: this report's q is {_CORRECTIONS[ran.correction]}, and picking "
            "the kindest column afterwards would be invalid. BH is Benjamini–Hochberg, and BY Benjamini–Yekutieli. "
            f"Maximum and cluster relabel {self.words.units}."
        )
        return Table(f"Other corrections along the radius: {term}", rows, 0, note=note)

    def clustering(self) -> Table:
        if not self.analysis.factors:
            return Table("", [])
        icc, naive, term = self.analysis.icc, self.analysis.naive, self.analysis.factors[0]
        both = naive[(naive["term"] == term) & (naive["outcome"] != "radius")].merge(icc, on="outcome")
        rows = [
            {
                "Outcome": self.words.endpoint_axis(row["outcome"]),
                "Intraclass correlation": f"{row['icc']:.2f}" if row["icc"] >= 0 else MISSING,
                "Effective cells": f"{number(row['effective_cells'], 2)} of {row['cells']:,}",
                "Valid p": self._p(row["p"]),
                "Invalid: t test on cells": self._p(row["invalid_t_p"]),
                "Invalid: Wilcoxon on cells": self._p(row["invalid_wilcoxon_p"]),
            }
            for row in _records(both[both["p"].notna()])
        ]
        note = (
            f"Cells of one {self.words.animal} resemble each other, so they are worth fewer independent ones. "
            "The last two columns ignore this. They show what such tests would have claimed, and must not be reported."
        )
        return Table(f"Why the {self.words.unit} is the unit: {term}", rows, note=note)

    def influence(self) -> Table:
        table = self.analysis.influence
        rows = [
            {"Term": self._name(row["term"]), "Left out": f"{self.words.renamed(row['unit'])} {row['name']}"}
            | {"Shift (SE)": number(row["shift"], 2), "p of level without it": self._p(row["p_without"])}
            for row in _records(table[table["influential"].astype(bool)])
        ]
        return Table(
            f"Influential {self.words.animals} and cells",
            rows,
            2,
            note="Check their tracings. Influence is no reason to exclude.",
        )

    def sensitivity(self) -> Table:
        table = self.analysis.sensitivity
        changed = table.loc[~table["same_finding"], "term"]
        shown = _records(table[~table["same_finding"] | (~table["term"].duplicated() & table["term"].isin(changed))])
        rows = [
            {"Term": self._name(row["term"]), "Analysis": row["change"], "p of level": self._p(row["level_p"])}
            | {"p of shape": self._p(row["shape_p"]), "Significant radii": str(row["significant_radii"])}
            for row in shown
        ]
        return Table("Choices that change a finding", rows, 2)

    def exploratory(self) -> Table:
        analysis = self.analysis
        views = (
            (analysis.modes, "Principal mode {mode}"),
            (analysis.components, "Independent component {component}"),
            (analysis.pls.rename(columns={"p": "q"}), "Partial least squares"),
            (analysis.spectrum, "Harmonic {harmonic}"),
        )
        rows = [
            {"Term": self._name(row["term"]), "View": name.format_map(row)}
            | {"Variance": f"{row['variance_share']:.0%}" if "variance_share" in row else "", "q": self._p(row["q"])}
            for table, name in views
            for row in _records(table.dropna(subset="q"))
        ]
        note = (
            "Each q is corrected within its own kind of view, and not across them, so a small one is only a lead. "
            f"Modes are tested by the model, and the others by relabelling {self.words.units}."
        )
        return Table("Exploratory tests", rows, 2, note=note * bool(rows))

    def _test(self, row: dict[str, Any], scale: Scale, mixed: bool = False) -> dict[str, str]:
        effect = self._effect(row, scale, mixed)
        return effect | {"Statistic": _statistic(row), "p": self._p(row["p"]), "q": self._p(row["q"])}

    def _effect(self, row: dict[str, Any], scale: Scale, mixed: bool = False) -> dict[str, str]:
        """In a `mixed` table, some rows may be ratios and others differences."""
        heading = "Effect" if mixed else "Ratio" if scale.is_log else "Difference"
        if not np.isfinite(row["estimate"]):
            return {heading: "", f"{self.words.coverage} CI": ""}
        estimate, lower, upper = (number(scale.shown(row[name])) for name in ("estimate", "lower", "upper"))
        return {heading: "×" * (mixed and scale.is_log) + estimate, f"{self.words.coverage} CI": f"{lower} to {upper}"}

    def _means(self, row: dict[str, Any]) -> dict[str, str]:
        return {f"Mean, {group}": number(row[f"mean_{group}"]) for group in self.analysis.groups}

    def _overall_note(self) -> str:
        overall = self.analysis.overall
        notes = ["A ratio is the other level's area over the reference's."] * bool(
            self.analysis.factors and overall["estimate"].notna().any()
        )
        notes += [f"For {name}, it is the ratio for one unit more." for name in self.analysis.design.trend]
        notes += [
            f"{capitalized(row['test'])} of {self._name(row['term'])}: {row['note']}."
            for row in _records(overall)
            if row["note"]
        ]
        return " ".join([*notes, *_combined_note(overall), f"Throughout, findings at α = {self.alpha:g} are in bold."])

    def _name(self, term: object) -> str:
        return term_name(str(term), self.analysis)

    def _p(self, p: float) -> str:
        return p_value(p, self.alpha)


def listing(caption: str, headings: tuple[str, str], items: Iterable[tuple[str, str]]) -> Table:
    return Table(caption, [dict(zip(headings, item, strict=True)) for item in items], 2)


def _records(table: pd.DataFrame) -> list[Any]:
    return table.to_dict("records")


def _statistic(row: dict[str, Any]) -> str:
    if not np.isfinite(row["statistic"]):
        return MISSING
    text = f"t({row['df']:.1f}) = {row['statistic']:.2f}".replace("-", "−")
    return f"{text} of {row['comparisons']:,}" if row.get("comparisons", 1) > 1 else text


def _combined_note(rows: pd.DataFrame) -> list[str]:
    note = "A statistic “of 3” is the strongest of 3 t tests, which Simes's method makes into one p."
    return [note] if (rows["comparisons"] > 1).any() else []


def _significant_if_many(rows: pd.DataFrame, alpha: float) -> list[Any]:
    """A long table would be cut short, and might lose the rows that matter."""
    return _records(rows if len(rows) <= MOST_ROWS else rows[rows["q"] < alpha].sort_values("q", kind="stable"))
