"""[statistics]: what is tested, on which scale, and how the many tests are corrected."""

from dataclasses import dataclass
from typing import Literal

from shollkit.errors import InputError
from shollkit.settings.design import as_names
from shollkit.settings.section import Section, require_between, require_positive, require_share, setting

MOST_PERMUTATIONS = 1_000_000
USUAL_CUT_SHARE = 0.1


@dataclass(frozen=True)
class Statistics(Section):
    response: str = setting(
        "intersections", "The column tested at each radius, such as intersections or cable.", takes="COL"
    )
    transform: Literal["log1p", "none", "sqrt", "log"] = setting(
        "log1p", "The scale of the tests at each radius: log1p for ln(n + 1), none, sqrt or log."
    )
    model: Literal["mixed", "two-stage", "poisson", "negative-binomial"] = setting(
        "mixed",
        "mixed for the nested model, two-stage to test animal means, or poisson or negative-binomial for counts.",
    )
    correction: Literal["bh", "by", "bonferroni", "holm", "resel", "rft", "max", "cluster"] = setting(
        "bh",
        "How q allows for testing many radii: bh (Benjamini–Hochberg), by (Benjamini–Yekutieli), bonferroni, holm, "
        "resel, rft (random field theory), or max or cluster by permuting animals.",
    )
    alpha: float = setting(
        0.05, "The level at which a q value counts as a finding. Intervals cover 1 - alpha.", takes="P"
    )
    alternative: Literal["two-sided", "greater", "less"] = setting(
        "two-sided", "two-sided, or greater or less to test only that direction from the reference."
    )
    cut_rule: Literal["limit-range", "drop-rings"] = setting(
        "limit-range",
        "For cells that leave the image: limit-range tests only radii where few cells are cut, "
        "and drop-rings drops every ring that leaves the image.",
    )
    max_cut_share: float | None = setting(
        None,
        "The largest share of all cells that may be cut at a tested radius. By default 0.1, "
        "and more in a small study where that would cost over half of the intersections.",
        takes="SHARE",
    )
    split: float | None = setting(
        None,
        "The radius between proximal and distal, in µm. By default it halves the area under the mean profile.",
        takes="UM",
    )
    endpoints: str | tuple[str, ...] = setting(
        (), "More per-cell columns to test, beside the standard endpoints.", takes="COL"
    )
    log_endpoints: str | tuple[str, ...] = setting(
        (), "Endpoints to test as logarithms, with effects as ratios; 'all' for every one."
    )
    permutations: int = setting(10_000, "Relabellings for permutation tests. All are used when there are no more.")
    cluster_threshold: float = setting(0.05, "A cluster is a run of neighbouring radii with p below this.", takes="P")
    seed: int = setting(0, "The seed for random relabellings.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("endpoints", "log_endpoints"):
            object.__setattr__(self, name, as_names(getattr(self, name)))
        require_positive("the split radius", self.split)
        for name in ("alpha", "cluster_threshold"):
            require_share(name, getattr(self, name), 0.05)
        if self.max_cut_share is not None and not 0 <= self.max_cut_share <= 1:
            raise InputError(f"max_cut_share must lie between 0 and 1, such as 0.1, not {self.max_cut_share:g}")
        require_between("permutations", self.permutations, 100, MOST_PERMUTATIONS)
        if self.seed < 0:
            raise InputError(f"the seed must be 0 or more, not {self.seed}")
