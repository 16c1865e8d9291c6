"""refit.R: the same models in lme4 and clubSandwich, so that a statistician can check them."""

import re
from collections.abc import Iterable

from shollkit import __version__
from shollkit.io.spreadsheet_text import guarded
from shollkit.report.templating import templates
from shollkit.stats.analysis import Analysis
from shollkit.stats.inference.log_link import COUNT_MODELS

_P_ADJUST = {"bh": "BH", "by": "BY", "bonferroni": "bonferroni", "holm": "holm"}
# R's own words, and the script's.
_TAKEN = {"if", "else", "for", "in", "while", "repeat", "function", "next", "break", "y", "cluster"}


def r_script(analysis: Analysis) -> str:
    """Empty if nothing was tested."""
    if not analysis.is_tested:
        return ""
    layout, design, ran = analysis.layout, analysis.design, analysis.procedure
    name = {column: _r_name(column, place) for place, column in enumerate([*design.columns, "cell"], 1)}
    columns = {column: f"d[[{r_text(column)}]]" for column in name}
    grid = {factor: r_texts(levels) for factor, levels in analysis.levels.items()}
    for factor in grid:
        columns[factor] = f"factor({columns[factor]}, design${name[factor]})"
    numbers = layout.numeric_covariates | ({} if layout.trend is None else {design.trend[0]: layout.trend})
    for column, values in numbers.items():
        spelt = dict(zip(layout.labels[column].text, values, strict=True))
        if all(re.fullmatch(r"-?[0-9.]+", text) for text in spelt):
            columns[column] = f"as.numeric({columns[column]})"
        else:
            columns[column] = f"{_numbers(spelt.values())}[match({columns[column]}, {r_texts(spelt)})]"
    grid |= dict.fromkeys(design.trend, f"{ran.trend_mean} + c(-0.5, 0.5)")

    def joined(columns: Iterable[str], by: str) -> str:
        return by.join(name[column] for column in columns)

    tested = joined(grid, " * " if design.interactions else " + ")
    random = [f"(1 | {joined(grouping, ':')})" for grouping in ran.random]
    kept = f"~ {random[0]}" if ran.level_method == "penalised" else "NA"
    scales = analysis.endpoints[analysis.endpoints["p"].notna()].set_index("endpoint")["scale"].to_dict()
    return templates.get_template("refit.R").render(
        version=__version__,
        ran=ran,
        columns={name[column]: source for column, source in columns.items()},
        grid={name[column]: levels for column, levels in grid.items()},
        against_reference=r_texts(
            name[factor] for factor in analysis.levels if layout.coding.against_reference(factor)
        ),
        terms={r_text(term.name): r_texts(name[x] for x in term.factors) for term in layout.coding.terms},
        tested=tested,
        formula=" + ".join([tested, *(name[column] for column in ran.covariates), *random]),
        predicted_from=f", re.form = {kept}" if random else "",
        cluster=joined(ran.cluster, ", "),
        unit=joined(dict.fromkeys([*ran.cluster, *layout.conditions]), ", "),
        averaged=[name[column] for column in numbers],
        cell=joined(name, ", "),
        response=r_text(analysis.settings.response),
        alternative=analysis.settings.alternative,
        drops_rings=ran.cut_rule == "drop-rings" and "ring_outside" in analysis.profiles,
        tested_radii=_numbers([] if ran.model in COUNT_MODELS else ran.tested_radii),
        whole_radii=_numbers(ran.whole_radii),
        shape_radii=_numbers(ran.shape_radii),
        endpoints={r_text(x): {"x": "identity", "ln(x)": "log", "ln(x + 1)": "log1p"}[y] for x, y in scales.items()},
        correction=_P_ADJUST.get(next(iter(ran.terms.values())).correction),
        list_correction=_P_ADJUST[ran.list_correction],
    )


def _r_name(column: str, place: int) -> str:
    is_plain = re.fullmatch("[a-z][A-Za-z0-9_]*|[A-Z][a-z]{3,}[A-Za-z0-9_]*", column) and column not in _TAKEN
    return column if is_plain else f"column.{place}"


def _numbers(values: Iterable[float]) -> str:
    return f"c({', '.join(f'{value:.12g}' for value in values)})"


def r_text(text: str) -> str:
    """A name as the CSV files spell it, as an R string of plain ASCII in which nothing can end the quotes."""
    return '"' + re.sub(r'[^ -~]|["\\]', lambda found: f"\\U{{{ord(found[0]):x}}}", guarded(text)) + '"'


def r_texts(texts: Iterable[str]) -> str:
    return f"c({', '.join(map(r_text, texts))})"
