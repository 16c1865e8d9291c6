"""The record of what ran. The methods text, refit.R and run.json are all written from it."""

from dataclasses import dataclass

import numpy as np

from shollkit.stats.inference.along_radius import BY_PERMUTATION, AlongRadius
from shollkit.stats.inference.corrections import method_for_lists
from shollkit.stats.inference.model import NOT_CONVERGED
from shollkit.stats.inference.outcomes import Outcomes
from shollkit.stats.inference.whole_profile import WholeProfile


@dataclass(frozen=True)
class TermProcedure:
    comparisons: int  # with more than one, their tests were combined by Simes's method
    against_reference: bool  # and not all pairs of levels
    alternative: str  # of the level, the radii and the endpoints; shape is always two-sided
    correction: str  # along the radius
    labellings: int  # in that correction, or 0
    exact: bool  # whether those were all that there are


@dataclass(frozen=True)
class Procedure:
    model: str
    transform: str
    fixed: list[str]  # the terms that were tested
    covariates: dict[str, str]  # each as "number" or "labels"
    trend_mean: float | None
    random: list[list[str]]  # the columns of each random intercept
    cluster: list[str]  # the columns that name what the errors are clustered by
    pooled: bool  # whether the errors were the model's own instead, with one spread for all groups
    terms: dict[str, TermProcedure]
    list_correction: str  # of endpoints and pairs
    tested_radii: list[float]
    whole_radii: list[float]
    level_method: (
        str  # "penalised" or "marginal" quasi-likelihood, or "logarithms" of the areas; empty if it had no fit
    )
    shape_radii: list[float]
    cut_rule: str
    cut_cells: int
    most_cut: int  # the cells that may be cut at a tested radius
    widened: bool  # whether that is more than the usual share, to keep a useful range
    empty_cells: int  # with an area of 0: in the level, but with no shape
    not_converged: list[str]


def procedure_of(along: AlongRadius, whole: WholeProfile, endpoints: Outcomes) -> Procedure:
    model, ranges = along.model, along.ranges
    layout, settings, radii = model.layout, model.settings, ranges.profiles.radii
    terms, tested = {}, np.zeros(len(radii), bool)
    for term, tests in along.tests.items():
        tested |= tests["p"] >= 0
        correction = along.correction_of(term)
        permuted = along.permutation(term) if correction in BY_PERMUTATION else None
        terms[term.name] = TermProcedure(
            len(term.comparisons),
            any(map(layout.coding.against_reference, term.factors)),
            settings.alternative if term.is_single else "two-sided",
            correction,
            permuted.labellings if permuted else 0,
            bool(permuted and permuted.exact),
        )
    families = (along.outcomes, whole.level, whole.shape, endpoints) if terms else ()
    return Procedure(
        model=settings.model,
        transform=settings.transform,
        fixed=list(terms),
        covariates={
            name: "number" if name in layout.numeric_covariates else "labels"
            for name, columns in layout.covariates.items()
            if columns.size
        },
        trend_mean=None if layout.trend is None else float(f"{layout.trend_mean:.12g}"),
        random=[list(columns) for columns in model.groupings] if terms else [],
        cluster=list(next(iter(layout.groupings))) if terms else [],
        pooled=bool(terms) and layout.is_pooled,
        terms=terms,
        list_correction=method_for_lists(settings.correction),
        tested_radii=radii[tested].tolist(),
        whole_radii=radii[ranges.whole].tolist(),
        level_method=whole.level_method if terms else "",
        shape_radii=whole.shape.radii.tolist() if terms else [],
        cut_rule=settings.cut_rule,
        cut_cells=int(ranges.profiles.cut[:, -1].sum()),
        most_cut=ranges.most_cut,
        widened=ranges.is_widened,
        empty_cells=int((whole.level.values == 0).sum()) if terms else 0,
        not_converged=[
            f"{family.names[i]}{'' if np.isnan(family.radii[i]) else f' {family.radii[i]:g}'}"
            for family in families
            for i in np.flatnonzero(family.fitted.stalled | (family.fitted.notes == NOT_CONVERGED))
        ],
    )
