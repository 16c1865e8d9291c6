"""Principal and independent components, partial least squares, and the Fourier spectrum around the soma."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from shollkit.measure.parts import HARMONIC_PREFIX
from shollkit.settings.statistics import Statistics
from shollkit.stats.codes import means_by
from shollkit.stats.design.profiles import numbers
from shollkit.stats.design.ranges import Ranges
from shollkit.stats.design.terms import Term
from shollkit.stats.frames import stacked
from shollkit.stats.inference.corrections import adjust, method_for_lists
from shollkit.stats.inference.labelling import can_relabel
from shollkit.stats.inference.model import TEST_COLUMNS, Columns, Model
from shollkit.stats.inference.permutation import Items, permute, share_at_least
from shollkit.stats.means import sample_columns

COMPONENTS = 3
MOST_RELABELLINGS = 2000


@dataclass(frozen=True)
class Decomposition:
    shapes: np.ndarray  # (radii, components), each of length 1 and with its largest value positive
    scores: np.ndarray  # (cells, components)
    shares: np.ndarray  # of the profiles' variance


@dataclass(frozen=True)
class Views:
    ranges: Ranges
    model: Model

    @cached_property
    def _radii(self) -> np.ndarray:
        return self.ranges.profiles.radii[self.ranges.whole]

    @cached_property
    def _complete(self) -> np.ndarray:
        return ~np.isnan(self.ranges.scaled_curves).any(axis=1) & bool(len(self._radii))

    @cached_property
    def _centred(self) -> np.ndarray:
        curves = self.ranges.scaled_curves
        return np.asarray(curves - curves[self._complete].sum(axis=0) / max(self._complete.sum(), 1))

    @property
    def _settings(self) -> Statistics:
        """A component has no natural direction, so these tests are two-sided."""
        settings = self.model.settings
        return replace(settings, alternative="two-sided", permutations=min(settings.permutations, MOST_RELABELLINGS))

    @cached_property
    def _terms(self) -> list[Term]:
        return [term for term in self.model.layout.coding.terms if can_relabel(self.model.layout, term)]

    def _decomposition(self, shapes: np.ndarray) -> Decomposition:
        """From (radii, components) shapes in any order, size and direction."""
        if not shapes.size:
            return Decomposition(shapes, np.empty((len(self._centred), 0)), np.empty(0))
        shapes = (
            shapes
            / np.linalg.norm(shapes, axis=0)
            * np.sign(shapes[np.abs(shapes).argmax(axis=0), range(shapes.shape[1])])
        )
        scores = self._centred @ np.linalg.pinv(shapes).T
        shares = np.nansum(scores**2, axis=0) / np.nansum(self._centred**2)
        order = np.argsort(-shares, kind="stable")
        return Decomposition(shapes[:, order], scores[:, order], shares[order])

    @cached_property
    def modes(self) -> Decomposition:
        """The principal components, found without the groups."""
        if not self._complete.any():
            return self._decomposition(np.empty((0, 0)))
        _, values, axes = np.linalg.svd(self._centred[self._complete], full_matrices=False)
        return self._decomposition(axes[np.flatnonzero(values[:COMPONENTS] > 1e-9 * values[0])].T)

    @cached_property
    def components(self) -> Decomposition:
        """The modes, turned by FastICA (Hyvärinen 1999) until the cells' scores are as independent as can be."""
        modes = self.modes
        if len(modes.shares) < 2 or not self._terms:
            return self._decomposition(np.empty((0, 0)))
        from sklearn.decomposition import FastICA
        from sklearn.exceptions import ConvergenceWarning

        with warnings.catch_warnings():
            # Scores that are nearly normal have no best turn. The last one is as good a view, and is blind to groups.
            warnings.simplefilter("ignore", ConvergenceWarning)
            found = FastICA(random_state=self.model.settings.seed % 2**32).fit(modes.scores[self._complete])
        return self._decomposition(modes.shapes @ found.mixing_)

    def shapes_table(self, found: Decomposition, name: str) -> pd.DataFrame:
        parts = (
            {name: i + 1, "radius": self._radii, "loading": found.shapes[:, i], "variance_share": share}
            for i, share in enumerate(found.shares)
        )
        return stacked(parts, [name, "radius", "loading", "variance_share"])

    def modes_table(self) -> pd.DataFrame:
        shares, parts = self.modes.shares, []
        terms = self.model.layout.coding.terms if len(shares) else []
        fitted = Model(self.model.layout, self._settings).fit(self.modes.scores) if terms else None
        for term in terms:
            tests = fitted.test(term) if fitted else {}
            head = {"term": term.name, "contrast": term.contrast, "mode": np.arange(len(shares)) + 1}
            q = adjust(tests["p"], method_for_lists(self.model.settings.correction))
            parts.append(head | {"variance_share": shares} | tests | {"q": q})
        return stacked(parts, ["term", "contrast", "mode", "variance_share", *TEST_COLUMNS, "q"])

    def _permuted(self, term: Term, values: np.ndarray) -> Columns:
        """q for each column of (cells, columns), by the largest statistic among them."""
        layout = self.model.layout
        found = permute(layout, term, means_by(layout.unit, values)[0], self._settings)
        return {"q": found.max_p, "labellings": np.full(values.shape[1], found.labellings)}

    def components_table(self) -> pd.DataFrame:
        found = self.components
        parts = (
            {"term": term.name, "component": np.arange(len(found.shares)) + 1, "variance_share": found.shares}
            | self._permuted(term, found.scores)
            for term in self._terms
            if len(found.shares)
        )
        return stacked(parts, ["term", "component", "variance_share", "q", "labellings"])

    def spectrum_table(self, cells: pd.DataFrame) -> pd.DataFrame:
        """From the measures of traced cells. With nothing to test, it has the means alone."""
        names: list[str] = []
        while (name := f"{HARMONIC_PREFIX}{len(names) + 1}") in cells:
            names.append(name)
        power = np.array([numbers(cells[name]) for name in names]).T
        if np.isnan(power).all():
            return stacked([], ["term", "harmonic", "q", "labellings"])
        head, means = {"harmonic": np.arange(len(names)) + 1}, sample_columns(self.model.layout, power)
        parts = [{"term": term.name} | head | self._permuted(term, power) | means for term in self._terms]
        return stacked(parts or [{"term": ""} | head | {"q": np.nan, "labellings": 0} | means])

    @cached_property
    def pls(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The pattern along the radius that covaries most with each factor or score (McIntosh and Lobaugh 2004)."""
        tests, patterns, layout = [], [], self.model.layout
        for term in self._terms if len(self.modes.shares) > 1 else ():
            from sklearn.cross_decomposition import PLSSVD

            items = Items.of(layout, term, means_by(layout.unit, self._centred)[0])
            profiles, truth = items.values - items.values.mean(axis=1, keepdims=True), items.labelling.label[None]
            observed = _covariance_sizes(profiles, _design_block(items, truth))[0]
            if not observed[0] > 1e-20:
                continue
            batches = items.relabellings(self._settings)
            null = np.concatenate([_studentised(profiles, items, labels) for labels in batches])
            found = PLSSVD(n_components=1, scale=False).fit(profiles.T, _design_block(items, truth)[0])
            # A positive salience then means more intersections with a higher score, or away from the reference.
            direction = np.sign(found.y_weights_[0, 0]) * (-1 if items.numbers is None else 1) or 1
            head = {"term": term.name, "covariance_share": observed[0] / observed.sum()}
            tests.append(
                head
                | {"p": float(share_at_least(null, _studentised(profiles, items, truth)[0])), "labellings": len(null)}
            )
            patterns.append({"term": term.name, "radius": self._radii, "salience": direction * found.x_weights_[:, 0]})
        return stacked(tests, ["term", "covariance_share", "p", "labellings"]), stacked(
            patterns, ["term", "radius", "salience"]
        )


def _design_block(items: Items, labels: np.ndarray) -> np.ndarray:
    """(labellings, items, columns): the score, or a column of length 1 for each level."""
    if items.numbers is not None:
        return np.asarray(items.numbers[labels][..., None])
    member = items.members(labels).T
    return np.asarray(member / np.sqrt(np.maximum(member.sum(axis=1, keepdims=True), 1)))


def _studentised(profiles: np.ndarray, items: Items, labels: np.ndarray) -> np.ndarray:
    """The largest covariance, over what each level's own spread would give by chance."""
    design = _design_block(items, labels)
    largest = _covariance_sizes(profiles, design)[:, 0]
    if items.numbers is not None:
        return largest
    sizes = (design > 0).sum(axis=1)
    squares = (profiles**2).sum(axis=0) @ (design > 0) - ((profiles @ design) ** 2).sum(axis=1)
    chance = (squares / np.maximum(sizes - 1, 1) * (1 - sizes / design.shape[1])).sum(axis=1)
    return np.asarray(largest / np.maximum(chance, 1e-12 * largest + 1e-300))


def _covariance_sizes(profiles: np.ndarray, design: np.ndarray) -> np.ndarray:
    """The squared singular values of each labelling's cross-covariance, largest first."""
    cross = profiles @ design
    return np.asarray(
        np.linalg.eigvalsh(cross.mT @ cross if cross.shape[1] > cross.shape[2] else cross @ cross.mT)[:, ::-1]
    )
