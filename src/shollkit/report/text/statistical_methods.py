"""The paragraph on the statistics, written from the record of what ran."""

from collections import defaultdict
from collections.abc import Iterator

from shollkit.phrases import counted, joined, one, unit_noun
from shollkit.report.text.references import CORRECTIONS
from shollkit.report.text.words import Words, term_name
from shollkit.stats.analysis import Analysis
from shollkit.stats.design.scales import SCALES
from shollkit.stats.inference.log_link import COUNT_MODELS


def statistics_sentences(analysis: Analysis) -> list[str]:
    if not analysis.is_tested:
        return ["No groups were named, so nothing was tested."]
    parts = (_model, _comparisons, _radii, _level, _shape, _endpoints, _reporting, _exploring)
    return [sentence for part in parts for sentence in part(analysis, Words(analysis))]


def corrections_in_words(analysis: Analysis, *, cited: bool = True) -> str:
    """The correction along the radius, and for which terms if they did not all get the same."""
    terms = defaultdict(list)
    for name, term in analysis.procedure.terms.items():
        terms[term.correction].append(term_name(name, analysis))
    return ", and by ".join(
        _correction(method, cited) + (f" for {joined(names)}" if len(terms) > 1 else "")
        for method, names in terms.items()
    )


def _correction(method: str, cited: bool = True) -> str:
    name, citation = CORRECTIONS[method]
    return f"{name} ({citation})" if citation and cited else name


def _model(analysis: Analysis, words: Words) -> Iterator[str]:
    ran, design = analysis.procedure, analysis.design
    yield f"The {words.unit} was the unit of analysis (Wilson et al., 2017)."
    fixed = [f"{name} (as a number)" if name in design.trend else term_name(name, analysis) for name in ran.fixed] + [
        f"{name} (as {'a number' if kind == 'number' else kind})" for name, kind in ran.covariates.items()
    ]
    effects = f"fixed effects for {joined(fixed)}"
    if ran.random:
        groupings = joined(f"each {_grouping(analysis, columns)}" for columns in ran.random)
        kind, effects = "mixed model", f"{effects}, and a random intercept for {groupings}, fitted by REML"
    else:
        kind = "model"
    if ran.model == "two-stage":
        yield f"Cells were first averaged within each {words.unit}{' and condition' * bool(ran.random)}."
    yield f"Every test used a linear {kind} with {effects}."
    if ran.pooled:
        yield (
            "Standard errors were the model's, with one variance for all groups, and degrees of freedom from the "
            f"number of {words.units}."
        )
    else:
        yield (
            f"Standard errors were cluster-robust by {words.unit} (CR2), with Satterthwaite degrees of freedom "
            "(Bell and McCaffrey, 2002; Pustejovsky and Tipton, 2018)."
        )
    if design.repeated:
        yield f"The same cells were measured at each level of {joined(design.repeated)}."
    cells = analysis.cells
    for factor in (name for name in design.varying if name in analysis.levels):
        levels = cells.groupby("animal")[factor].nunique()
        complete = int((levels == len(analysis.levels[factor])).sum())
        rest = f"; the other {len(levels) - complete} stayed in the model" if complete < len(levels) else ""
        yield f"Every level of {factor} was measured in {complete} of the {len(levels)} {words.animals}{rest}."


def _grouping(analysis: Analysis, columns: list[str]) -> str:
    """Such as 'slice of each animal', or 'animal in each side'."""
    design, layout = analysis.design, analysis.layout
    conditions = [name for name in columns if name in layout.conditions and name not in design.animal]
    nested = [name for name in columns if name not in conditions]
    if nested[-1] == "cell" or nested[-1] in design.below:
        return unit_noun(nested[-1])
    noun = layout.noun if nested[-1] in design.animal else unit_noun(nested[-1])
    return f"{noun} at each level of {' × '.join(conditions)}" if conditions else noun


def _comparisons(analysis: Analysis, words: Words) -> Iterator[str]:
    ran = analysis.procedure
    if analysis.design.interactions and len(analysis.factors) > 1:
        yield "Each factor's effect was averaged evenly over the other factors' levels."
    if analysis.design.interactions and analysis.factors and ran.trend_mean is not None:
        yield f"Groups were compared at the mean {analysis.design.trend[0]}, {ran.trend_mean:.3g}."
    for name, term in ran.terms.items():
        if term.comparisons > 1:
            which = "each level against the reference" if term.against_reference else "all pairs of levels"
            which = f"differences between effects, for {which}" if name not in analysis.levels else which
            yield (
                f"For {term_name(name, analysis)}, the {term.comparisons:,} t tests of {which} were combined into one "
                "by Simes's method (Simes, 1986)."
            )
    if analysis.layout.coding.pairs:
        yield f"Single comparisons of groups were corrected by {_correction(ran.list_correction)}."


def _radii(analysis: Analysis, words: Words) -> Iterator[str]:
    ran = analysis.procedure
    if not ran.tested_radii:
        yield "No radius could be tested."
        return
    if ran.model in COUNT_MODELS:
        variance = "the mean" if ran.model == "poisson" else "that of a negative binomial"
        scale = (
            f"with a log link and a variance proportional to {variance}, by generalised estimating equations "
            "(Liang and Zeger, 1986)"
        )
    else:
        scale = f"as {SCALES[ran.transform]}, where n is {words.quantity}"
    count, extent = counted(len(ran.tested_radii), "radius"), words.radii(ran.tested_radii[0], ran.tested_radii[-1])
    yield f"Profiles were tested at {count} over {extent}, chosen without regard to group, {scale}."
    yield f"Those p values were corrected by {corrections_in_words(analysis)}."
    for name, term in ran.terms.items():
        if term.labellings:
            how = f"all {term.labellings:,}" if term.exact else f"{term.labellings:,} random"
            threshold = f", and a cluster was a run of radii with p < {analysis.settings.cluster_threshold:g}"
            detail = threshold if term.correction == "cluster" else ""
            yield f"For {name}, {how} relabellings of {words.units} were used{detail}."
    yield "Simultaneous bands came from the Gaussian kinematic formula (Telschow and Schwartzman, 2022)."


def _level(analysis: Analysis, words: Words) -> Iterator[str]:
    ran, overall = analysis.procedure, analysis.overall
    if overall.loc[overall["test"] == "level", "p"].isna().all():
        yield "The areas under the profiles could not be compared."
        return
    linked = "from the same model with a log link and a constant coefficient of variation, fitted by"
    empty = f"{one(words.unit)} had only zeros"
    how = {
        "logarithms": "from the same model of their logarithms",
        "penalised": f"{linked} penalised quasi-likelihood (Breslow and Clayton, 1993)",
        "marginal": f"{linked} marginal quasi-likelihood (Breslow and Clayton, 1993), as {empty}",
    }
    yield f"The level was the area under each cell's profile over {words.radii(*analysis.tested_range)}."
    yield f"Its effects are ratios of areas, {how[ran.level_method]}."
    if ran.empty_cells:
        yield f"{counted(ran.empty_cells, 'cell')} with an area of 0 stayed in that test, and had no shape to test."


def _shape(analysis: Analysis, words: Words) -> Iterator[str]:
    radii, overall = analysis.procedure.shape_radii, analysis.overall
    if overall.loc[overall["test"] == "shape", "p"].notna().any():
        within = words.with_unit(joined(f"{radius:g}" for radius in radii))
        yield (
            f"For shape, each profile was scaled to an area of 1. The shares within {within} (nearest the 10th, 50th "
            "and 90th percentiles of the mean scaled profile) were tested, and combined by Simes's method "
            "(Simes, 1986)."
        )


def _endpoints(analysis: Analysis, words: Words) -> Iterator[str]:
    tested = analysis.endpoints[analysis.endpoints["p"].notna()].drop_duplicates("endpoint")
    if tested.empty:
        return
    names = [
        words.endpoint(name) + ("" if scale == "x" else f" (as {scale})")
        for name, scale in zip(tested["endpoint"], tested["scale"], strict=True)
    ]
    yield f"The endpoints were {joined(names)}, corrected by {_correction(analysis.procedure.list_correction)}."
    if analysis.split > 0:
        yield f"Proximal and distal were divided at {words.radii(analysis.split, analysis.split)}."


def _reporting(analysis: Analysis, words: Words) -> Iterator[str]:
    ran, alternative = analysis.procedure, analysis.settings.alternative
    if alternative == "two-sided":
        yield "All tests were two-sided."
    else:
        direction = "an increase" if alternative == "greater" else "a decrease"
        single = [term_name(name, analysis) for name, term in ran.terms.items() if term.alternative != "two-sided"]
        single += ["single comparisons of groups"] * bool(analysis.layout.coding.pairs)
        yield (
            f"Tests of level, radii and endpoints were one-sided, for {direction}, "
            f"for {joined(single)}. All other tests, and all intervals, were two-sided."
        )
    each = ", for each term" if len(ran.terms) > 1 else ""
    yield f"Level, shape, radii and endpoints were separate families of tests{each}, at α = {words.alpha:g}."
    yield f"Effects are given with {words.coverage} confidence intervals, which are not corrected for multiplicity."
    if ran.not_converged:
        yield f"The fit did not converge for {joined(ran.not_converged)}."


def _exploring(analysis: Analysis, words: Words) -> Iterator[str]:
    views = {
        "independent components of the profiles (Hyvärinen, 1999)": analysis.components,
        "partial least squares (McIntosh and Lobaugh, 2004)": analysis.pls,
        "the Fourier spectrum of the intersections' directions": analysis.spectrum.dropna(subset="q"),
    }
    if names := [name for name, table in views.items() if len(table)]:
        yield f"As exploratory analyses, {joined(names)} were tested by relabelling {words.units}."
