"""The report's figures: which of them this study has, their sizes and their legends."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import ceil
from pathlib import Path
from string import ascii_lowercase

from matplotlib.figure import Figure

from shollkit.phrases import counted, joined, one
from shollkit.report.figures import checks, directions, effects, endpoints, exploring, profiles, screens, trends
from shollkit.report.figures.saving import save_figure
from shollkit.report.figures.style import ONE_COLUMN, TWO_COLUMNS
from shollkit.report.groups import MANY_GROUPS, sample_sizes
from shollkit.report.text.references import CORRECTIONS
from shollkit.report.text.statistical_methods import corrections_in_words
from shollkit.report.text.words import Words
from shollkit.stats.analysis import Analysis

_ROW = 2.05  # inches
_NAMED_ROW = 0.135


@dataclass(frozen=True)
class Plate:
    """A figure with its legend. `name` is that of its files."""

    name: str
    draw: Callable[[Figure, Analysis], None]
    inches: tuple[float, float]
    title: str
    legend: str

    @property
    def wide(self) -> bool:
        """Two columns of a journal, not one."""
        return self.inches[0] > ONE_COLUMN

    def save(self, analysis: Analysis, folder: Path) -> None:
        save_figure(lambda figure: self.draw(figure, analysis), self.inches, folder / self.name)


def plates_of(analysis: Analysis) -> list[Plate]:
    """In the order in which the report numbers them."""
    parts = (_profiles, _effects, _screens, _cells, _checks, _exploring)
    return [plate for part in parts for plate in part(analysis, Words(analysis))]


def _grid(count: int, columns: int, row: float = _ROW) -> tuple[float, float]:
    return ONE_COLUMN if count == 1 else TWO_COLUMNS, ceil(count / columns) * row + (0.3 if count == 1 else 0)


def _legend_height(analysis: Analysis) -> float:
    """What a legend of many groups takes of a wide figure, in inches."""
    return 0.025 * len(analysis.groups) * (len(analysis.groups) > 6)


def _sample_sentence(analysis: Analysis, words: Words) -> str:
    sizes = sample_sizes(analysis, analysis.factors).loc[analysis.groups]
    if len(sizes) == 1 or analysis.layout.holds_means:
        return f"The data are {analysis.summary}."
    each = {
        group: f"{counted(row['cells'], 'cell')} from {counted(row['animals'], words.animal)}"
        for group, row in sizes.iterrows()
    }
    if len(set(each.values())) == 1:
        return f"Each group has {next(iter(each.values()))}."
    if len(each) > MANY_GROUPS:
        return "The table of groups gives their sizes."
    return f"There are {'; '.join(f'{size} in {group}' for group, size in each.items())}."


def _profiles(analysis: Analysis, words: Words) -> Iterator[Plate]:
    groups, n = len(analysis.groups), _sample_sentence(analysis, words)
    cut = ""
    if profiles.first_cut_radius(analysis) is not None:
        cut = f" In the grey region, over {analysis.procedure.most_cut:,} of the cells are cut, so means are too low."
    many_cells = analysis.cells.shape[0] > groups * profiles.MOST_CELLS_DRAWN
    some = f", up to {profiles.MOST_CELLS_DRAWN} a group" if many_cells else ""
    lines = "The line is the mean of the cells."
    if analysis.layout.has_animals:
        bands = f", and bands are {words.coverage} confidence intervals with the {words.unit} as the unit"
        lines = f"Lines are means of {words.unit} means{bands * (groups <= profiles.MOST_BANDS)}."
    if analysis.is_tested:
        significant = f"q < {words.alpha:g} by {corrections_in_words(analysis, cited=False)}"
        found = (analysis.per_radius["q"] < words.alpha).any()
        lines += f" Bars mark radii with {significant}." if found else f" No radius had {significant}."
    else:
        lines += f" Faint lines are cells{some}."
    inches = (ONE_COLUMN, 2.7 + 0.07 * groups) if groups <= 6 else (TWO_COLUMNS, 3.4 + _legend_height(analysis))
    draw = partial(profiles.draw_profiles, cells=not analysis.is_tested)
    yield Plate("profiles", draw, inches, "Sholl profiles.", f"{lines}{cut} {n}")
    if analysis.design.trend:
        yield Plate(
            "trend",
            trends.draw_trend,
            (TWO_COLUMNS, 2.7 + _legend_height(analysis)),
            f"Profiles and {analysis.design.trend[0]}.",
            f"(a) Each {words.unit}'s mean profile. (b) Small dots are cells, large symbols are {words.unit} means, "
            "and lines are the fitted means.",
        )
    elif analysis.layout.has_animals and groups <= MANY_GROUPS:
        yield Plate(
            "animals",
            profiles.draw_animals,
            _grid(groups, profiles.animal_columns(analysis)),
            f"The profile of each {words.animal}.",
            f"Coloured lines are {words.animal} means, and grey lines are cells{some}.{cut}",
        )


def _effects(analysis: Analysis, words: Words) -> Iterator[Plate]:
    scale, shown, every = words.radius_scale, len(effects.contrasts(analysis)), len(effects.all_curves(analysis))
    estimates = (
        f"Estimates from the model of {scale.name}, where n is {words.quantity}{', shown as ratios' * scale.is_log}."
    )
    if shown:
        yield Plate(
            "effects",
            effects.draw_effects,
            _grid(shown, 3),
            "The effect along the radius.",
            f"{estimates} The darker band is each radius's {words.coverage} confidence interval. The lighter one is "
            f"simultaneous: it holds the true effect at all these radii at once with {words.coverage} confidence. "
            f"The grey line is no effect. Filled points have q < {words.alpha:g}. Untested radii are left out.",
        )
    if every > shown:
        rest = f" These are the first {screens.MOST_ROWS} of {every:,}; pairwise.csv has all."
        yield Plate(
            "heat_map",
            screens.draw_heat_map,
            (TWO_COLUMNS, 0.9 + _NAMED_ROW * min(every, screens.MOST_ROWS)),
            "Every comparison along the radius.",
            f"{estimates} Dots have q < {words.alpha:g}.{rest * (every > screens.MOST_ROWS)}",
        )


def _screens(analysis: Analysis, words: Words) -> Iterator[Plate]:
    rows = screens.level_rows(analysis)
    if len(rows) > 3 and rows["p"].notna().any():
        yield Plate(
            "levels",
            screens.draw_levels,
            (TWO_COLUMNS, 0.9 + _NAMED_ROW * len(rows)),
            "Each group against the reference.",
            f"Ratios of the {words.area}, with {words.coverage} confidence intervals. Filled points have "
            f"q < {words.alpha:g}.",
        )
    if count := screens.wells(analysis)["plate"].nunique():
        base = f"the mean of the wells of {analysis.groups[0]}, which have rings" if analysis.factors else "their mean"
        yield Plate(
            "plate",
            screens.draw_plate,
            (TWO_COLUMNS, 3.8 if count == 1 else 2.3 * ceil(count / 2)),
            "The plate.",
            f"Each well's mean {words.area}, over {base}. A pattern along rows or edges points to the plate, and not "
            "to the treatments.",
        )


def _cells(analysis: Analysis, words: Words) -> Iterator[Plate]:
    if names := endpoints.drawn_endpoints(analysis):
        legend = "Small dots are cells."
        if analysis.layout.has_animals:
            legend += f" Large symbols are {words.animal} means" + (
                "." if analysis.design.trend else ", and the line is their mean."
            )
        if analysis.design.varying and not analysis.design.trend:
            legend += f" Grey lines join {one(words.animal)}'s means."
        if analysis.is_tested:
            legend += (
                f" q values for {joined(endpoints.headed_terms(analysis))} come from tests with the {words.unit} "
                f"as the unit, corrected across endpoints by {CORRECTIONS[analysis.procedure.list_correction][0]}."
            )
        columns, many = endpoints.endpoint_columns(analysis, len(names)), len(analysis.groups) > MANY_GROUPS
        yield Plate(
            "endpoints",
            partial(endpoints.draw_endpoints, names=names),
            (TWO_COLUMNS, 3.4) if many else _grid(len(names), columns, 1.9),
            "Endpoints of each cell.",
            f"{legend} {_sample_sentence(analysis, words)}",
        )
    if sectors := len(directions.sector_columns(analysis)):
        yield Plate(
            "directions",
            directions.draw_directions,
            (ONE_COLUMN, ONE_COLUMN + 0.2),
            "Angular Sholl analysis.",
            f"Intersections per cell in sectors of {360 / sectors:g}°, summed over the rings, as means of "
            f"{words.animal} means. 0° is the top of the image. Arrows show each group's preferred direction, and "
            "would reach the rim if every intersection lay that way.",
        )


def _checks(analysis: Analysis, words: Words) -> Iterator[Plate]:
    if analysis.overall["p"].isna().all():
        return
    yield Plate(
        "diagnostics",
        checks.draw_diagnostics,
        (TWO_COLUMNS, _ROW + 0.1 + _legend_height(analysis)),
        "Diagnostics of the model of the areas.",
        "(a) The cells' residuals should spread evenly. (b) They need not be normal, but a dot far from the line is an "
        f"odd cell. (c) How far the effect of {analysis.procedure.fixed[0]} moves when {one(words.animal)} is left "
        "out; one above the dashed line is influential.",
    )
    yield Plate(
        "sensitivity",
        checks.draw_sensitivity,
        (TWO_COLUMNS, 0.75 + _NAMED_ROW * len(checks.shown_changes(analysis))),
        "Sensitivity of the overall tests.",
        f"The p values of level and shape under other reasonable choices. The dashed line is α = {words.alpha:g}. "
        f"Values below {checks.LEAST_P:g} are drawn there.",
    )


def _exploring(analysis: Analysis, _: Words) -> Iterator[Plate]:
    if legends := list(exploring.views(analysis).values()):
        width, height = _grid(len(legends), exploring.view_columns(len(legends)))
        letters = [f"({letter}) " for letter in ascii_lowercase] if len(legends) > 1 else [""]
        yield Plate(
            "modes",
            exploring.draw_views,
            (width, height + 0.2 + _legend_height(analysis)),
            "Views that the data choose (exploratory).",
            " ".join(letter + legend for letter, legend in zip(letters, legends, strict=False)),
        )
