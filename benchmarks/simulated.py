"""Synthetic tables of Sholl counts with a known truth, for the error rates, the timings and the tests.

A cell is a set of neurites, each spanning an interval of radii: a few stems from the soma, and branches that start
further out. Three traits scale its number of stems, its number of branches and its size. Litters, animals, images and
cells each add their own variation to the traits, so animals differ in the shape of their profiles as well as the level.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Scenario:
    animals: tuple[int, ...] = (5, 5)  # in each group; with litters, the numbers of litters
    cells: tuple[tuple[int, int], ...] = ((1, 8),)  # the fewest and most in an animal (or image), for each group
    animal_sd: float = 0.15
    cell_sd: float = 0.15
    effect: tuple[float, float, float] = (0, 0, 0)  # on the log traits of every group but the first
    # Extra SDs for each group's animals and cells, added on ln(n + 1) so that the means on that scale stay equal.
    animal_spread: tuple[float, ...] = ()
    cell_spread: tuple[float, ...] = ()
    kinds: float = 0  # each animal's log traits lie this far above or below the mean, as with an unrecorded sex
    outliers: float = 0  # the chance that an animal lies four times as far from the mean
    sexes: bool = False
    sides: int = 1  # levels of the factor `side`, which varies within an animal
    side_effect: tuple[float, float, float] = (0, 0, 0)
    lost_sides: float = 0  # the chance that an animal lacks a side, past the first three animals
    litters: str = ""  # "nested" in the groups, or "shared" between them
    images: tuple[int, int] | None = None  # the fewest and most in an animal
    fields: tuple[float, ...] = ()  # the typical radius of the field of view, for each group
    age_effect: float = 0  # older animals have more branches, and the later groups are older
    doses: tuple[float, ...] = ()  # dealt out in turn to each group's animals, or if `sides` varies, one to each side
    dose_effect: tuple[float, float, float] = (0, 0, 0)  # on the log traits, for each unit
    same_cells: bool = False  # each side is another look at the same cells
    empty: float = 0  # the chance that a cell has no intersection at all
    clipped: tuple[int, ...] = ()  # the cells of each group that lose half their counts from 50 µm on
    radii: int = 18

    def table(self, rng: np.random.Generator) -> pd.DataFrame:
        labels, traits = self._cells(rng)
        radii = 180 * np.arange(1, self.radii + 1) / self.radii
        counts = _count(rng, traits, radii)
        group, animal = labels["group"], labels["animal"]
        if self.animal_spread or self.cell_spread:
            shift = rng.normal(size=animal.max() + 1)[animal] * np.resize(self.animal_spread or 0, 16)[group]
            shift += rng.normal(size=len(group)) * np.resize(self.cell_spread or 0, 16)[group]
            counts = np.rint((counts + 1) * np.exp(3 + np.clip(shift, -3, 3))[:, None] - 1)
        columns = {"intersections": counts}
        if self.fields:
            field = (np.array(self.fields)[group] * rng.uniform(0.8, 1.2, len(group)))[:, None]
            outside = radii > field
            # Of a ring larger than its square field, only the arcs in the corners are seen.
            seen = np.clip(1 - 4 / np.pi * np.arccos(np.minimum(field / radii, 1)), 0, 1)
            visible = rng.binomial(counts, seen)
            cut = np.logical_or.accumulate(visible < counts, axis=1)
            columns = {"intersections": visible, "cut": cut, "ring_outside": outside}

        if self.empty:
            columns["intersections"] = counts * (rng.random((len(counts), 1)) > self.empty)
        if self.clipped:
            chosen = np.hstack([rng.permutation(np.flatnonzero(group == g))[:n] for g, n in enumerate(self.clipped)])
            cut = np.isin(np.arange(len(counts)), chosen)[:, None] & (radii >= 50)
            columns = {"intersections": np.where(cut, rng.binomial(counts, 0.5), counts), "cut": cut}

        numbers = {"age": labels.pop("age")} | ({"dose": self._dose(animal, labels["side"])} if self.doses else {})
        names = {name: _named(name, codes) for name, codes in labels.items()} | numbers
        long = {name: np.repeat(values, len(radii)) for name, values in names.items()}
        long["radius"] = np.tile(radii, len(counts))
        return pd.DataFrame(long | {name: matrix.ravel() for name, matrix in columns.items()})

    def _dose(self, animal: np.ndarray, side: np.ndarray) -> np.ndarray:
        return np.take(self.doses, side if self.sides > 1 else animal, mode="wrap")

    def _animals(self, rng: np.random.Generator) -> list[tuple[int, int, np.ndarray]]:
        """Each animal's group, litter and inherited traits."""
        groups = np.repeat(np.arange(len(self.animals)), self.animals)
        if not self.litters:
            return [(group, litter, np.zeros(3)) for litter, group in enumerate(groups)]
        litters = np.arange(len(groups)) if self.litters == "nested" else np.hstack([range(n) for n in self.animals])
        inherited = rng.normal(0, self.animal_sd, (litters.max() + 1, 3))
        animals = []
        for group, litter in zip(groups, litters, strict=True):
            own = inherited[litter] + rng.normal(0, self.animal_sd / 2, 3)
            animals += [(group, litter, own)] * rng.integers(1, 4)
        return animals

    def _cells(self, rng: np.random.Generator) -> tuple[dict[str, np.ndarray], np.ndarray]:
        rows, traits, ages = [], [], []
        for animal, (group, litter, inherited) in enumerate(self._animals(rng)):
            age = rng.normal(0.7 * group, 1)
            own = inherited + rng.normal(0, self.animal_sd, 3) + np.multiply(self.effect, group > 0)
            own[1] += self.age_effect * age
            if self.kinds:
                own += self.kinds * rng.choice([-1, 1])
            if self.outliers and rng.random() < self.outliers:
                own *= 4
            lost = rng.integers(self.sides) if animal >= 3 and rng.random() < self.lost_sides else -1
            fewest, most = self.cells[group % len(self.cells)]
            count = rng.integers(fewest, most + 1) if self.same_cells else 0
            lasting = rng.normal(0, 2 * self.cell_sd, (count, 3))
            for side in set(range(self.sides)) - {lost}:
                response = own + rng.normal(0, self.animal_sd * 2 / 3, 3) * (self.sides > 1)
                response += np.multiply(self.side_effect, side > 0)
                for image in range(rng.integers(self.images[0], self.images[1] + 1) if self.images else 1):
                    local = response + rng.normal(0, self.animal_sd, 3) * bool(self.images)
                    for cell in range(count or rng.integers(fewest, most + 1)):
                        rows.append((group, animal % 2 * self.sexes, side, litter, animal, image, cell))
                        traits.append(local + (lasting[cell] if count else 0))
                        ages.append(age)
        names = ("group", "sex", "side", "litter", "animal", "image", "cell")
        labels = dict(zip(names, np.array(rows).T, strict=True)) | {"age": np.round(ages, 3)}
        dosed = np.outer(self._dose(labels["animal"], labels["side"]), self.dose_effect) if self.doses else 0
        return labels, np.array(traits) + dosed + rng.normal(0, self.cell_sd, (len(traits), 3))


def _named(column: str, codes: np.ndarray) -> np.ndarray:
    letters = {"group": "abcdefghijklmnop", "sex": "FM", "side": "LRXY"}.get(column)
    return np.array(list(letters or (f"{column[0]}{i}" for i in range(codes.max() + 1))), object)[codes]


def _count(rng: np.random.Generator, traits: np.ndarray, radii: np.ndarray) -> np.ndarray:
    stems, branches, size = np.exp(traits.T)
    numbers = np.concatenate([2 + rng.poisson(2.5 * stems), rng.poisson(11 * branches)])
    cell = np.repeat(np.tile(np.arange(len(traits)), 2), numbers)
    is_branch = np.repeat(np.arange(len(numbers)) >= len(traits), numbers)
    start = is_branch * rng.gamma(4, 10, len(cell))
    end = start + rng.gamma(5, np.where(is_branch, 8, 15))
    changes = np.zeros((len(traits), len(radii) + 1), int)
    np.add.at(changes, (cell, np.searchsorted(radii, start * size[cell])), 1)
    np.add.at(changes, (cell, np.searchsorted(radii, end * size[cell])), -1)
    return changes.cumsum(axis=1)[:, :-1]
