"""A fit and its tables as plain text."""

import numpy as np
import pandas as pd

from shollkit.mixed.diagnostics import remarks
from shollkit.mixed.inference import components, criteria, hypotheses
from shollkit.mixed.inference.robust import clusters_of
from shollkit.mixed.inference.solution import Solution
from shollkit.settings.model import CONFIDENCE

MOST_ROWS = 60


def _number(value: float, column: str) -> str:
    if np.isnan(value):
        return ""
    if column == "p" or column.endswith("_p"):
        return "<1e-15" if value < 1e-15 else f"{value:.3g}"
    if column in ("minus_2_loglik", "aic", "aicc", "bic"):
        return f"{value:.2f}"
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def table_text(title: str, table: pd.DataFrame) -> str:
    """Text flush left and numbers flush right, under a title."""
    columns = []
    for name, values in table.head(MOST_ROWS).items():
        numeric = values.dtype.kind in "iuf"
        cells = [str(name), *(_number(v, str(name)) if numeric else "" if pd.isna(v) else str(v) for v in values)]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
    lines = [title, *("  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True))]
    return "\n".join(lines + [f"  ... and {len(table) - MOST_ROWS} more rows"] * (len(table) > MOST_ROWS))


def heading(solution: Solution) -> str:
    model, options = solution.model, solution.model.options
    if model.is_regression:
        kind = "Linear regression, by least squares"
    elif options.counts:
        kind = f"{str(options.family).capitalize()} model with a log link, by ML" + " (Laplace)" * bool(model.terms)
    else:
        kind = f"Linear {'mixed ' * bool(model.terms)}model, by {'REML' if options.reml else 'ML'}"
    lines = [kind, f"  {model.formula}"]
    if options.along:
        lines.append(
            f"  Residuals: {'AR(1)' if options.ar1 else 'unstructured'} along {options.along} in {model.series_name}"
        )
    if options.variance_by:
        lines.append(f"  Residuals: a variance for each {options.variance_by}")
    sizes = dict.fromkeys(f"{len(effects.groups)} levels of {effects.grouping}" for effects in model.terms)
    lines.append("  " + ", ".join([f"{model.rows} rows", *sizes]))
    scores = "  -2 log L {minus_2_loglik:.2f}, AIC {aic:.2f}, AICc {aicc:.2f}, BIC {bic:.2f}"
    lines.append(scores.format_map(criteria.criteria(solution)))
    if model.is_regression:
        scores = "  R-squared {r_squared:.3f}, adjusted {adjusted_r_squared:.3f}"
        lines.append(scores.format_map(criteria.r_squared(solution)))
    return "\n".join(lines)


def coefficients_title(solution: Solution, level: float) -> str:
    if solution.model.options.df == "cr2":
        errors = f"CR2 errors clustered by {clusters_of(solution.model)[0]}"
        return f"Coefficients ({errors}, Satterthwaite df, {100 * level:g}% intervals)"
    method = str(solution.model.options.df).title()
    if solution.model.is_regression and method != "Asymptotic":
        method = "residual"
    return f"Coefficients ({method} df, {100 * level:g}% intervals)"


def summary(solution: Solution) -> str:
    """The model, its coefficients and variances, and any notes."""
    parts = [
        heading(solution),
        table_text(coefficients_title(solution, CONFIDENCE), hypotheses.coefficients(solution)),
        table_text("Variances", components.variances(solution)) if solution.model.variance_count else "",
        "\n".join(remarks.notes(solution)),
    ]
    return "\n\n".join(filter(None, parts))
