"""What a mixed model needs beyond its formula."""

from dataclasses import dataclass

from shollkit.errors import InputError
from shollkit.settings.section import Section, setting

DF_METHODS = ("satterthwaite", "kenward-roger", "cr2", "containment", "asymptotic")
FAMILIES = ("gaussian", "poisson", "negative-binomial")
ADJUSTMENTS = ("tukey", "dunnett", "scheffe", "bonferroni", "none")
ALTERNATIVES = ("two-sided", "less", "greater")
CONFIDENCE = 0.95

_OTHER_SPELLINGS = {
    "kr": "kenward-roger",
    "kenward-rogers": "kenward-roger",
    "nbinom2": "negative-binomial",
    "negbin": "negative-binomial",
    "normal": "gaussian",
    "scheffé": "scheffe",
}


def one_of(choices: tuple[str, ...], given: str, what: str) -> str:
    """The choice that `given` spells, in any case and with any separator."""
    word = "-".join(str(given).lower().translate(str.maketrans("_.–", "   ")).split())
    word = _OTHER_SPELLINGS.get(word, word)
    if word not in choices:
        raise InputError(f"unknown {what} {given!r}; use {', '.join(choices)}")
    return word


@dataclass(frozen=True)
class ModelOptions(Section):
    reml: bool = setting(True, "Fit by REML rather than by maximum likelihood. Counts always use maximum likelihood.")
    df: str | None = setting(
        None,
        "Degrees of freedom: satterthwaite (the default), kenward-roger, cr2 (cluster-robust errors, as in a study), "
        "containment (the default for counts) or asymptotic (z tests).",
        takes="METHOD",
    )
    variance_by: str | None = setting(None, "Give each level of this column its own residual variance.", takes="COL")
    ar1: str | None = setting(
        None, "Correlate the residuals along this column, within the innermost grouping.", takes="COL"
    )
    unstructured: str | None = setting(
        None,
        "Give the residuals a free covariance between the levels of this column, within the innermost grouping.",
        takes="COL",
    )
    within: str | None = setting(
        None,
        "The grouping in which residuals are correlated, such as animal:cell, if it is not the innermost one.",
        takes="GROUPING",
    )
    family: str | None = setting(None, "gaussian (the default), or for counts poisson or negative-binomial.")

    def __post_init__(self) -> None:
        object.__setattr__(self, "family", one_of(FAMILIES, self.family or "gaussian", "family"))
        usual = "containment" if self.counts else "satterthwaite"
        object.__setattr__(self, "df", one_of(DF_METHODS, self.df or usual, "df method"))
        if self.counts:
            self._check_counts()
        if self.ar1 and self.unstructured:
            raise InputError("residuals cannot be both AR(1) and unstructured; choose one")
        if self.within and not self.along:
            raise InputError("'within' says where residuals are correlated; also give ar1 or unstructured")
        if self.df == "kenward-roger" and (self.along or not self.reml):
            raise InputError("Kenward-Roger df need a REML fit with uncorrelated residuals; use satterthwaite")

    def _check_counts(self) -> None:
        if self.along or self.variance_by:
            raise InputError(
                f"a {self.family} model has no residual variance to structure; "
                "use a random term such as ar1(0 + radius | animal) or diag(0 + sex | animal)"
            )
        if self.df in ("kenward-roger", "cr2"):
            name = "CR2" if self.df == "cr2" else "Kenward-Roger"
            raise InputError(f"{name} df are not defined for a {self.family} model; use containment")
        object.__setattr__(self, "reml", False)

    @property
    def counts(self) -> bool:
        return self.family != "gaussian"

    @property
    def along(self) -> str | None:
        """The column along which residuals are correlated."""
        return self.ar1 or self.unstructured


@dataclass(frozen=True)
class ModelTables(Section):
    """What `shollkit fit` works out beyond the coefficients, the F tests and the variances."""

    without: tuple[str, ...] = setting(
        (), "Leave out a unit, such as animal=M3, or a row, such as row=16. Repeatable.", takes="COL=LEVEL"
    )
    contrast: tuple[str, ...] = setting(
        (), "Test coefficients, such as 'doseHigh - doseLow' or, one-sided, 'log(mass) < 1'. Repeatable.", takes="TEXT"
    )
    means: tuple[str, ...] = setting(
        (), "Give this factor's marginal means, and compare them. Repeat to cross factors.", takes="COL"
    )
    by: tuple[str, ...] = setting(
        (), "Compare the means separately at each level of this column. Repeatable.", takes="COL"
    )
    at: tuple[str, ...] = setting(
        (), "Take the means at these values of a covariate, not at its mean. Repeatable.", takes="COL=X[,X...]"
    )
    adjust: str = setting(
        ADJUSTMENTS[0], f"How comparisons of means are adjusted: {', '.join(ADJUSTMENTS)}.", takes="METHOD"
    )
    reference: str | None = setting(
        None, "The level that the other means are compared with. The first by default.", takes="LEVEL"
    )
    back_transform: bool = setting(False, "After a logarithm or for counts, also give ratios and means in raw units.")
    level: float = setting(CONFIDENCE, "The confidence level of the intervals.", takes="P")
    compare: str | None = setting(None, "Test the model against a larger or a smaller one.", takes="FORMULA")
    test_variances: bool = setting(False, "Test each random effect against a variance of 0.")
    bootstrap: int = setting(0, "Draws of a parametric bootstrap, for intervals and for the two kinds of test above.")
    seed: int = setting(0, "The seed of the bootstrap and of the lineup.")
    random_effects: bool = setting(False, "List each group's predicted effects, with intervals.")
    diagnostics: bool = setting(False, "Test normality, and give each row's residuals, leverage and Cook's distance.")
    influence: str | None = setting(
        None, "Refit without each level of this column in turn, or without each 'row'.", takes="COL"
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "adjust", one_of(ADJUSTMENTS, self.adjust, "adjustment"))
        if not self.means and (self.by or self.at or self.reference or self.adjust != ADJUSTMENTS[0]):
            raise InputError("--by, --at, --adjust and --reference apply to marginal means; also give --means COL")
        if self.seed < 0 or self.bootstrap < 0:
            raise InputError("the seed and the number of draws cannot be negative")
        for text in (*self.without, *self.at):
            if "=" not in text:
                raise InputError(f"expected COLUMN=VALUE, such as animal=M3, not {text!r}")
