"""What a mixed model needs beyond its formula."""

from dataclasses import dataclass

from shollkit.errors import InputError
from shollkit.settings.section import Section, setting

DF_METHODS = ("satterthwaite", "kenward-roger", "containment", "asymptotic")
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
        "Degrees of freedom: satterthwaite (the default), kenward-roger, containment (the default for counts) "
        "or asymptotic (z tests).",
    )
    variance_by: str | None = setting(None, "Give each level of this column its own residual variance.")
    ar1: str | None = setting(None, "Correlate the residuals along this column, within the innermost grouping.")
    unstructured: str | None = setting(
        None, "Give the residuals a free covariance between the levels of this column, within the innermost grouping."
    )
    within: str | None = setting(
        None, "The grouping in which residuals are correlated, such as animal:cell, if it is not the innermost one."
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
        if self.df == "kenward-roger":
            raise InputError(f"Kenward-Roger df are not defined for a {self.family} model; use containment")
        object.__setattr__(self, "reml", False)

    @property
    def counts(self) -> bool:
        return self.family != "gaussian"

    @property
    def along(self) -> str | None:
        """The column along which residuals are correlated."""
        return self.ar1 or self.unstructured
