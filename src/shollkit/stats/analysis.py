"""A table of counts and a design, with every result computed when it is first asked for.

docs/statistics.md describes each table.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from shollkit.phrases import listing
from shollkit.settings.design import Design
from shollkit.settings.measures import Measures
from shollkit.settings.picking import section_of
from shollkit.settings.statistics import Statistics
from shollkit.stats import means
from shollkit.stats.design import cell_table
from shollkit.stats.design.profiles import Profiles, read_profiles
from shollkit.stats.design.ranges import Ranges
from shollkit.stats.design.scales import SCALES
from shollkit.stats.diagnostics import autoregression, clustering, influence
from shollkit.stats.diagnostics.data_cautions import data_cautions
from shollkit.stats.diagnostics.design_cautions import design_cautions
from shollkit.stats.diagnostics.sensitivity import sensitivity_table
from shollkit.stats.exploratory.views import Views
from shollkit.stats.frames import stacked
from shollkit.stats.inference.along_radius import AlongRadius
from shollkit.stats.inference.corrections import adjust, method_for_lists
from shollkit.stats.inference.endpoints import Endpoints
from shollkit.stats.inference.log_link import COUNT_MODELS
from shollkit.stats.inference.model import EFFECT_COLUMNS, Model
from shollkit.stats.inference.outcomes import Outcomes
from shollkit.stats.inference.whole_profile import WholeProfile
from shollkit.stats.procedure import Procedure, procedure_of

Names = str | Sequence[str] | None


def analyze(
    table: pd.DataFrame,
    group: Names = None,
    *,
    reference: Names = None,
    animal: Names = "animal",
    within: Names = None,
    repeated: Names = None,
    compartments: Names = None,
    trend: str | None = None,
    above: Names = None,
    below: Names = None,
    covariates: Names = None,
    batches: Names = None,
    interactions: bool = Design.interactions,
    versus: Literal["auto", "all", "reference"] = Design.versus,
    spread: Literal["auto", "own", "pooled"] = Design.spread,
    response: str = Statistics.response,
    transform: Literal["log1p", "none", "sqrt", "log"] = Statistics.transform,
    model: Literal["mixed", "two-stage", "poisson", "negative-binomial"] = Statistics.model,
    correction: Literal["bh", "by", "bonferroni", "holm", "resel", "rft", "max", "cluster"] = Statistics.correction,
    alpha: float = Statistics.alpha,
    alternative: Literal["two-sided", "greater", "less"] = Statistics.alternative,
    cut_rule: Literal["limit-range", "drop-rings"] = Statistics.cut_rule,
    max_cut_share: float | None = None,
    split: float | None = None,
    endpoints: Names = None,
    log_endpoints: Names = None,
    permutations: int = Statistics.permutations,
    cluster_threshold: float = Statistics.cluster_threshold,
    seed: int = Statistics.seed,
    metrics: pd.DataFrame | None = None,
    trailing_zeros: bool = Measures.trailing_zeros,
    enclosing_cutoff: float = Measures.enclosing_cutoff,
    polynomial_degree: int | None = None,
    normalizer: Literal["area", "perimeter", "annulus", "volume", "surface", "shell"] = Measures.normalizer,
    distance: Literal["straight", "path"] = Measures.distance,
    scale_to_reach: bool = Measures.scale_to_reach,
    sectors: int = Measures.sectors,
) -> "Analysis":
    """Test whether Sholl profiles differ between groups or along a number, with the animal as the unit.

    Parameters
    ----------
    table : DataFrame
        A row for each cell and radius: the design's columns, ``cell``, ``radius`` in µm, ``intersections``, and
        ``cut`` if cells leave their image.
    group : str or list of str, optional
        The factors to compare. With no factor and no trend, the cells are measured and nothing is tested.
    reference : str or list of str, optional
        The level to compare with. By default it is one named like a control, else the first.
    animal : str or list of str
        The column that names the unit, such as an animal, a culture or a patient.
    within, repeated : str or list of str, optional
        Factors that vary inside an animal, and those at whose levels the same cells were measured again.
    compartments : list of str, optional
        Parts of each cell to compare, from columns such as ``intersections_apical``.
    trend : str, optional
        A column of numbers whose slope is tested, such as dose.
    above, below : str or list of str, optional
        Columns that group animals (litter), and that group an animal's cells (slice), outermost first.
    covariates, batches : str or list of str, optional
        Columns to adjust for. Batches are labels even if they are numbers.
    interactions : bool
        Whether each factor's effect may depend on the others.
    versus : {"auto", "all", "reference"}
        Whether all pairs of levels are compared, or each level with the reference.
    spread : {"auto", "own", "pooled"}
        Whether each group's error comes from its own animals (CR2), or all groups share one, as in a screen.
    response, transform, model : str
        The column tested at each radius, its scale, and the model.
    correction, alpha, alternative
        How q allows for many radii, the level of the tests, and their direction.
    cut_rule, max_cut_share
        What to do about cells that leave their image.
    split : float, optional
        The radius between proximal and distal, in µm.
    endpoints, log_endpoints : str or list of str, optional
        More per-cell columns to test, and the endpoints to test as logarithms.
    permutations, cluster_threshold, seed
        For the tests that relabel animals.
    metrics : DataFrame, optional
        More measures, with a row for each cell.
    trailing_zeros, enclosing_cutoff, polynomial_degree, normalizer
        How each profile is summed up in ``metrics``.
    distance, scale_to_reach, sectors
        How the table was counted, for the axes of figures.

    Returns
    -------
    Analysis
        Its tables, such as ``overall``, ``per_radius`` and ``endpoints``, are computed when first asked for.

    Raises
    ------
    InputError
        If the design cannot be tested. The message says why.

    Examples
    --------
    >>> analyze(counts, group="genotype").overall  # doctest: +SKIP
    >>> analyze(counts, trend="dose").per_radius  # doctest: +SKIP
    """
    given = locals()
    design, statistics = section_of(Design, given), section_of(Statistics, given)
    measures = section_of(Measures, given | {"split": None})  # Here, `split` is the statistics' own.
    return Analysis(table, design, statistics, metrics, measures=measures)


class Analysis:
    """A design that cannot be tested is refused at once, with an InputError."""

    def __init__(
        self,
        table: pd.DataFrame | Profiles,
        design: Design,
        settings: Statistics | None = None,
        metrics: pd.DataFrame | None = None,
        *,
        measures: Measures | None = None,
    ) -> None:
        self.settings = settings or Statistics()
        self._profiles = table if isinstance(table, Profiles) else read_profiles(table, design, self.settings.response)
        self.layout = layout = self._profiles.layout
        self.design = layout.design
        self.is_tested = self.design.is_tested  # If not, the tables of tests have no rows.
        self.factors = list(layout.levels)
        self.levels = layout.levels  # for each factor, with the reference first
        self.radii = self._profiles.radii
        self.counts = self._profiles.values  # (cells, radii), NaN where missing

        self.measures = measures or Measures()
        self._given = None if metrics is None else cell_table.aligned(self._profiles, metrics)
        self._ranges = Ranges(self._profiles, self.settings)
        self._model = Model(layout, self.settings)
        self._along = AlongRadius(self._ranges, self._model)
        self._whole = WholeProfile(self._ranges, self._model)
        self._endpoints = Endpoints(self._ranges, self._model, self._given, lambda: self.metrics)
        self._views = Views(self._ranges, self._model)

    def __repr__(self) -> str:
        return f"<Analysis of {', '.join([*self.factors, *self.design.trend]) or 'no groups'}: {self.summary}>"

    # The data and the design

    @cached_property
    def groups(self) -> list[str]:
        layout = self.layout
        return [layout.group_names[code] for code in np.unique(layout.group)]

    @cached_property
    def summary(self) -> str:
        return self.layout.summary()

    @cached_property
    def procedure(self) -> Procedure:
        return procedure_of(self._along, self._whole, self._endpoints.outcomes)

    @cached_property
    def warnings(self) -> list[str]:
        cautions = design_cautions(self.layout, self._facts)
        cautions += data_cautions(self._ranges, self._model, self._facts)
        if stalled := self.procedure.not_converged:
            cautions.append(f"The fit did not converge for {listing(stalled)}. The column 'note' says what that means.")
        return cautions

    @property
    def scale(self) -> str:
        """The scale of the effects at each radius."""
        return "ln(mean count)" if self.settings.model in COUNT_MODELS else SCALES[self.settings.transform]

    @property
    def uncut(self) -> np.ndarray:
        """For each radius, whether few enough cells are cut for it to be tested."""
        return self._ranges.uncut

    @property
    def whole_radii(self) -> np.ndarray:
        """The radii of level, shape, sums and areas."""
        return self.radii[self._ranges.whole]

    @property
    def tested_range(self) -> tuple[float, float]:
        radii = self.whole_radii
        return (float(radii[0]), float(radii[-1])) if len(radii) else (np.nan, np.nan)

    @property
    def split(self) -> float:
        return self._endpoints.split

    @cached_property
    def profiles(self) -> pd.DataFrame:
        return self._profiles.long()

    @cached_property
    def cells(self) -> pd.DataFrame:
        return pd.DataFrame(self._profiles.identity)

    @cached_property
    def _facts(self) -> pd.DataFrame:
        facts = cell_table.constant_columns(self._profiles, self.settings.response)
        return facts if self._given is None else _side_by_side(self._given, facts)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        from shollkit.measure.profile_measures import profile_measures

        if "intersections" not in self._profiles.table:
            return _side_by_side(self.cells, self._facts)
        counts = np.where(np.isnan(self._ranges.values), np.nan, self._profiles.matrix("intersections"))
        stems = pd.to_numeric(self._facts["stems"], errors="coerce").to_numpy(float) if "stems" in self._facts else None
        limited = self.is_tested and self._profiles.cut.any() and self._ranges.whole.any()
        up_to = self.tested_range[1] if limited else np.inf
        measured = profile_measures(self.radii, counts, self.measures, stems=stems, up_to=up_to)
        return _side_by_side(self.cells, self._facts, pd.DataFrame(measured))

    @property
    def endpoint_names(self) -> list[str]:
        return list(self._endpoints.raw)

    @cached_property
    def cell_endpoints(self) -> pd.DataFrame:
        return self._per_cell(self._endpoints.raw | {"area": self._whole.areas[:, 0]})

    @cached_property
    def group_means(self) -> pd.DataFrame:
        return means.group_means(self._ranges)

    @cached_property
    def animal_means(self) -> pd.DataFrame:
        return means.animal_means(self._ranges)

    # The tests

    @cached_property
    def per_radius(self) -> pd.DataFrame:
        return self._along.table()

    @cached_property
    def overall(self) -> pd.DataFrame:
        return self._whole.table()

    @cached_property
    def shape(self) -> pd.DataFrame:
        return self._whole.shape_table()

    @cached_property
    def band(self) -> pd.DataFrame:
        return self._along.band_table()

    @cached_property
    def endpoints(self) -> pd.DataFrame:
        return self._endpoints.table()

    @cached_property
    def pairwise(self) -> pd.DataFrame:
        """q is corrected over all of a term's contrasts, separately for the radii, the level and the endpoints."""
        parts = []
        for term in self.layout.coding.pairs:
            contrasts = np.array([comparison.contrast for comparison in term.comparisons], object)
            for family in self.families:
                tests = {name: values.T.ravel() for name, values in family.fitted.compare(term).items()}
                head = {"term": term.name, "contrast": contrasts.repeat(len(family.names))}
                outcomes = {name: np.tile(values, len(contrasts)) for name, values in family.columns.items()}
                along = family is self._along.outcomes and self.layout.is_pooled
                method = self._along.correction_of(term) if along else self.settings.correction
                q = adjust(tests["p"], method_for_lists(method))
                parts.append(head | outcomes | tests | {"q": q})
        return stacked(parts, ["term", "contrast", "outcome", "radius", *EFFECT_COLUMNS, "q"])

    @cached_property
    def corrections(self) -> pd.DataFrame:
        return self._along.corrections_table()

    @cached_property
    def clusters(self) -> pd.DataFrame:
        return self._along.clusters_table()

    # Exploring

    @cached_property
    def modes(self) -> pd.DataFrame:
        return self._views.modes_table()

    @cached_property
    def mode_shapes(self) -> pd.DataFrame:
        return self._views.shapes_table(self._views.modes, "mode")

    @cached_property
    def mode_scores(self) -> pd.DataFrame:
        return self._per_cell({f"mode_{i + 1}": scores for i, scores in enumerate(self._views.modes.scores.T)})

    @cached_property
    def components(self) -> pd.DataFrame:
        return self._views.components_table()

    @cached_property
    def component_shapes(self) -> pd.DataFrame:
        return self._views.shapes_table(self._views.components, "component")

    @property
    def pls(self) -> pd.DataFrame:
        return self._views.pls[0]

    @property
    def pls_saliences(self) -> pd.DataFrame:
        return self._views.pls[1]

    @cached_property
    def spectrum(self) -> pd.DataFrame:
        return self._views.spectrum_table(self._facts)

    # Understanding the result

    @cached_property
    def nested(self) -> pd.DataFrame:
        return autoregression.nested_table(self._ranges, self._model)

    @cached_property
    def icc(self) -> pd.DataFrame:
        return clustering.icc_table(self._model, self.families)

    @cached_property
    def naive(self) -> pd.DataFrame:
        return clustering.naive_table(self._model, self.families)

    @cached_property
    def influence(self) -> pd.DataFrame:
        return influence.influence_table(self._profiles, self._whole.level)

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        columns = influence.residual_columns(self._whole.level)
        named = self.influence[(self.influence["unit"] == "cell") & self.influence["influential"]]["name"]
        outlying = np.abs(columns["residual"]) > influence.OUTLYING_RESIDUAL
        return self._per_cell(
            columns | {"influential": outlying | np.isin(self._profiles.full_names, list(named))}
        ).iloc[: None if self.is_tested else 0]

    @cached_property
    def sensitivity(self) -> pd.DataFrame:
        return sensitivity_table(self._whole, self._along, self.influence)

    @property
    def families(self) -> list[Outcomes]:
        return [self._along.outcomes, self._whole.level, self._endpoints.outcomes]

    def _per_cell(self, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        return pd.DataFrame(self.layout.describe() | self._profiles.identity | columns)


def _side_by_side(*tables: pd.DataFrame) -> pd.DataFrame:
    """Of columns with the same name, the first is kept."""
    joined = pd.concat(tables, axis=1)
    return joined.loc[:, ~joined.columns.duplicated()]
