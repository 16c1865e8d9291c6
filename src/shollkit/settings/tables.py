"""How to read a table of counts, where its headings do not say."""

from dataclasses import dataclass

from shollkit.settings.design import as_names
from shollkit.settings.section import Section, require_positive, setting


@dataclass(frozen=True)
class TableLayout(Section):
    group: str | tuple[str, ...] = setting(
        (), "The columns to compare. Unnamed rows of headings take these names, from the top."
    )
    animal: str | tuple[str, ...] = setting((), "The column that names the animal, or several that name it together.")
    cell: str | tuple[str, ...] = setting(
        (), "The column that names the cell, or several that name it together.", takes="COL"
    )
    others: str | tuple[str, ...] = setting((), "Further columns that the design uses, such as slice, litter or age.")
    radius: str | None = setting(None, "The column of radii, if it has an unusual name.", takes="COL")
    intersections: str | None = setting(None, "The column of counts, if it has an unusual name.", takes="COL")
    sheet: str | None = setting(None, "The sheet to read, in a workbook with several tables of counts.")
    scale: float | None = setting(None, "µm per unit of the radii, for a table whose radii are in pixels.", takes="UM")
    end: float | tuple[float, ...] | None = setting(
        None,
        "An export's fixed end radius in µm, or several. Past it, profiles that stop there are missing, not 0.",
        takes="UM[,UM]",
    )
    true_ends: bool = setting(False, "Profiles that stop together at high counts really end there: fill in zeros.")
    regrid: float | None = setting(
        None, "Interpolate cells that were counted on different radii to this step, in µm.", takes="UM"
    )
    labels: str | None = setting(
        None, "A sheet with a row per animal, whose columns are joined on one that both have.", takes="SHEET"
    )
    names: str | None = setting(
        None, 'A pattern that splits the headings above columns of counts, as "{side} {treatment}".', takes="PATTERN"
    )

    def __post_init__(self) -> None:
        for name in ("group", "animal", "cell", "others"):
            object.__setattr__(self, name, as_names(getattr(self, name)))
        object.__setattr__(self, "labels", self.labels and str(self.labels))
        require_positive("the scale", self.scale)
        require_positive("the end radius", *self.ends)
        require_positive("the step to regrid to", self.regrid)

    @property
    def ends(self) -> tuple[float, ...]:
        if self.end is None:
            return ()
        return (self.end,) if isinstance(self.end, int | float) else tuple(self.end)

    @property
    def named(self) -> tuple[str, ...]:
        """Every column of labels that the user has named."""
        return tuple(dict.fromkeys([*self.group, *self.others, *self.animal, *self.cell]))
