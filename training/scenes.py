"""Synthetic fields of cells in tissue or culture, with their targets."""

import numpy as np
from scipy import ndimage

from shollkit.arbor import Arbor, sum_to_root
from training.canvas import Targets, profile, smooth_noise, stamp
from training.cells import FLAT_KINDS, KINDS, Cell, Kind, draw, dressed, grown, turned

_STEP = 0.7  # pixels between the blobs that make a tube
_FAINTEST = 0.12  # of the cells' light; fainter fibres are neuropil, and are not to be traced


class Scene:
    """Light on a grid of (z, y, x) voxels, before the camera. A typical neurite has a brightness of 1."""

    def __init__(self, rng: np.random.Generator, shape: tuple[int, ...]) -> None:
        self.rng, self.shape, self.is_flat = rng, shape, shape[0] == 1
        self.kinds = FLAT_KINDS if self.is_flat else KINDS
        pixel = rng.choice([0.4, draw(rng, 0.4, 0.7), draw(rng, 0.4, 1.1)]) * draw(rng, 0.7, 1.1)
        self.voxel = np.array([pixel * draw(rng, 1.8, 4), pixel, pixel])
        self.blur = draw(rng, 0.55, 1.7) if rng.random() < 0.85 else draw(rng, 1.5, 3.2)
        self.blur_z = draw(rng, 0.7, 2) if rng.random() < 0.55 else draw(rng, 1.8, 5.5)
        self.adds = rng.random() < 0.5
        self.tube = profile(rng.uniform(2, 3.2), hollow=rng.uniform(0, 0.4) * (rng.random() < 0.15))
        self.beading = draw(rng, 0.03, 0.8)
        self.breaks = (
            rng.uniform(-1.5, -0.3) if shape[0] == 1 and rng.random() < 0.08 else -np.inf
        )  # gaps between beads
        self.light, self.targets = np.zeros(shape, np.float32), Targets.empty(shape)

    def add_cells(self, name: str, reconstructions: list[Arbor]) -> None:
        rng, kind = self.rng, self.kinds[name]
        size = self.voxel * self.shape
        number = max(1, round(draw(rng, *kind.cells) * min(size[1] * size[2] / 150**2, 1.5)))
        cells: list[Cell] = []
        for _ in range(number):
            cell = self._cell(kind, reconstructions if name in ("pyramidal", "planar", "microglia") else [])
            spread = 0.45 if rng.random() < 0.7 else 0.9
            cell.position = cell.position + size * (0.5 + rng.uniform(-1, 1, 3) * [0.3, spread, spread])
            if name == "axon" or (spread > 0.5 and kind.reach[1] > 100):
                cell.position -= cell.position[rng.integers(len(cell.parent))] - size / 2
            gaps = [np.linalg.norm((cell.position[0] - other.position[0])[1:]) for other in cells]
            if min(gaps, default=np.inf) > max(2.2 * cell.soma_radius, 0.9 * kind.reach[0] * (kind.reach[1] < 60)):
                cell.light *= draw(rng, 0.45, 1.6) if cells else 1
                cells.append(cell)
        spiny = rng.random() < kind.spiny
        for cell in cells:
            self._add_neurites(cell, spiny=spiny, swellings=name in ("cultured", "axon", "microglia", "amoeboid"))
        if rng.random() < kind.fragments:
            self._add_fragments(kind, draw(rng, 0.15, 0.8), draw(rng, *((5, 100) if name == "astrocyte" else (1, 12))))
        if name != "plain" and rng.random() < 0.3 + 0.5 * kind.fragments:
            self._add_fragments(self.kinds[rng.choice([name, "astrocyte"])], draw(rng, 0.015, 0.1), draw(rng, 5, 70))
        if not self.is_flat and rng.random() < 0.7:  # or most planes would be nearly empty
            self._add_fragments(kind, draw(rng, 0.6, 1.2), draw(rng, 10, 60))
        for cell in cells:
            if cell.soma_radius:
                self._add_soma(cell, filled=name != "astrocyte", lobed=name == "amoeboid")

    def _cell(self, kind: Kind, reconstructions: list[Arbor]) -> Cell:
        rng, soma = self.rng, draw(self.rng, *kind.soma)
        alike = [arbor for arbor in reconstructions if (np.ptp(arbor.xyz[:, 0]) < 100) == (kind.reach[1] < 100)]
        tree = turned(rng, alike[rng.integers(len(alike))]) if alike and rng.random() < 0.3 else grown(rng, kind, soma)
        cell = dressed(rng, kind, *tree, soma)
        cell.light /= np.median(cell.light) ** 0.7
        return cell

    def _add_fragments(self, kind: Kind, light: float, number: float) -> None:
        """Parts of cells whose somata lie outside the section."""
        rng = self.rng
        whole = self._cell(kind, [])
        for _ in range(round(number * self.light[0].size / 256**2) + 1):
            start = 1 + int((len(whole.parent) - 1) * rng.random() ** 2)
            below = sum_to_root(whole.parent, 1 * (np.arange(len(whole.parent)) == start)) > 0
            far = np.linalg.norm(whole.position - whole.position[start], axis=1) > draw(rng, 6, 2 * kind.reach[0])
            below &= sum_to_root(whole.parent, 1 * (below & far)) == 0
            if below.sum() < 4:
                continue
            part = Arbor(whole.position[:, ::-1], whole.parent, whole.parent * 0, whole.radius).keeping(below)
            position, parent = turned(rng, part)
            position += rng.uniform(0, 1, 3) * self.voxel * self.shape
            level = light * draw(rng, 0.5, 1.6)
            fading = whole.light[below] / whole.light[below].mean()
            self._add_neurites(
                Cell(position, parent, part.radius, level * fading, 0, whole.reach), traced=level > _FAINTEST
            )

    def _add_neurites(self, cell: Cell, traced: bool = True, spiny: bool = False, swellings: bool = False) -> None:
        rng = self.rng
        position = cell.position / self.voxel * [not self.is_flat, 1, 1]
        near = (np.abs(position / self.shape - 0.5)[:, 1:] < 0.6).all(axis=1)
        child = np.flatnonzero((cell.parent >= 0) & (near | near[cell.parent]))
        span = position[child] - position[cell.parent[child]]
        length = np.linalg.norm(span, axis=1)
        pieces = np.ceil(length / _STEP).astype(int)
        edge = np.repeat(np.arange(len(child)), pieces)
        if not len(edge):
            return
        back = 1 - (np.arange(len(edge)) - np.repeat(pieces.cumsum() - pieces, pieces) + 1) / pieces[edge]
        points = position[child[edge]] - back[:, None] * span[edge]
        waves = rng.normal(0, draw(rng, 0.1, 0.7), (3, 6))
        beads = np.sin(points @ waves + rng.uniform(0, 7, 6)).sum(axis=1) / np.sqrt(3)
        radius = cell.radius[child[edge]] / self.voxel[2] * np.exp(0.4 * self.beading * beads)
        light = cell.light[child[edge]] * np.exp(self.beading * beads / np.maximum(radius / 1.5, 1))
        light *= np.where(beads < self.breaks, 0.03, 1)
        width = self._tubes(points, radius, light, length[edge] / pieces[edge])
        if traced:
            self.targets.add_neurites(
                points, width, self.blur_z, span[edge, 1:] / length[edge, None], cell.reach / self.voxel[2]
            )
        if spiny:
            chosen = rng.random(len(points)) < draw(rng, 0.15, 1) * self.voxel[2]
            away = rng.normal(size=(chosen.sum(), 3))
            away *= (
                (radius[chosen] + rng.uniform(0.4, 1.7, len(away)) / self.voxel[2]) / np.linalg.norm(away, axis=1)
            )[:, None]
            away *= self.voxel[2] / self.voxel * [not self.is_flat, 1, 1]
            heads = light[chosen] * rng.uniform(0.1, 1, len(away)) * draw(rng, 0.4, 1.2)
            self.blobs(points[chosen] + away, np.full(len(away), 0.3 / self.voxel[2]), heads)
            self.blobs(points[chosen] + away / 2, np.zeros(len(away)), heads * 0.4)
        if swellings and rng.random() < 0.6:
            is_tip = (np.bincount(cell.parent + 1, minlength=len(position) + 1)[child[edge] + 1] == 0) & (back < 0.01)
            chosen = rng.random(len(points)) < np.where(is_tip, rng.uniform(0, 0.6), draw(rng, 0.001, 0.04))
            size = rng.uniform(0.3, 1, chosen.sum()) * draw(rng, 0.8, 2.4) / self.voxel[2]
            self.blobs(points[chosen], size, light[chosen] * rng.uniform(1, 3.5, len(size)))

    def _tubes(self, points: np.ndarray, radius: np.ndarray, light: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Draw neurites, and return their half widths as they look."""
        width, depth = self._blurred(radius)
        if self.adds:
            stamp(self.light, points, width, depth, light * step / (2.1 * width), self.tube, True)
        else:
            stamp(self.light, points, width, depth, light, self.tube, False)
        return width

    def _blurred(self, radius: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.hypot(radius, self.blur), np.hypot(radius * self.voxel[2] / self.voxel[0], self.blur_z)

    def blobs(self, points: np.ndarray, radius: np.ndarray, light: np.ndarray) -> None:
        stamp(self.light, points, *self._blurred(radius), light, profile(2.5), False)

    def body(self, center: np.ndarray, radius: float, lobes: float, angle: float, longest: float = 2.8) -> np.ndarray:
        """How far each voxel is from a rounded body's centre, with 1 on its surface."""
        rng = self.rng
        z, y, x = (axis.astype(np.float32) for axis in np.ogrid[tuple(slice(size) for size in self.shape)])
        y, x = y - np.float32(center[1]), x - np.float32(center[2])
        stretch = np.sqrt(draw(rng, 1, longest))
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        flat = np.hypot(along / stretch, across * stretch) / radius
        flat = (flat * np.exp(lobes * smooth_noise(rng, self.shape, max(0.8 * radius, 2)))).astype(np.float32)
        depth = float(self._blurred(np.array(radius * rng.uniform(0.6, 1)))[1])
        return np.sqrt(flat**2 + ((z - np.float32(center[0])) / depth) ** 2)

    def filled(self, distance: np.ndarray, radius: float) -> np.ndarray:
        edge = float(self.blur * draw(self.rng, 0.8, 2) / radius)
        return 0.5 - 0.5 * np.tanh((distance - 1) / edge)

    def _add_soma(self, cell: Cell, filled: bool, lobed: bool) -> None:
        rng = self.rng
        center, radius = cell.position[0] / self.voxel * [not self.is_flat, 1, 1], cell.soma_radius / self.voxel[2]
        if (np.abs(center[1:] - np.array(self.shape[1:]) / 2) > np.array(self.shape[1:]) / 2 + radius).any():
            return
        stem = cell.position[min(1, len(cell.parent) - 1)] - cell.position[0]
        distance = self.body(
            center, radius, rng.uniform(0, 0.35 if lobed else 0.17), np.arctan2(stem[1], stem[2]), 3.5 if filled else 7
        )
        stems = float(cell.light[:8].mean())
        level = stems * (draw(rng, 0.6, 4) if filled else draw(rng, 0.6, 1.5))
        inside = self.filled(distance, radius)
        light = level * np.exp(rng.uniform(0, 0.25) * smooth_noise(rng, self.shape, draw(rng, 1.5, 8)))
        if radius > 4 and rng.random() < 0.4:
            nucleus = self.body(
                center + rng.normal(0, 0.15 * radius, 3) * [0, 1, 1], 0.6 * radius, 0.05, rng.uniform(0, 3)
            )
            light = light * (1 + rng.uniform(-0.85, 0.4) * self.filled(nucleus, 0.6 * radius))
        if not filled and rng.random() < 0.3:  # filaments around an unstained nucleus
            size = rng.uniform(2.5, 4) / self.voxel[2]
            beside = center + size * np.array([0, np.sin(turn := rng.uniform(0, 7)), np.cos(turn)])
            shell = np.exp(-(((self.body(beside, size, 0.1, turn) - 1) * size / self.blur / 1.3) ** 2))
            self.light = np.maximum(self.light, shell * light * rng.uniform(0.2, 0.8))
        self.light = self.light * (1 - inside) + inside * light if filled else np.maximum(self.light, inside * light)
        if filled and rng.random() < 0.4:
            self.light += level * draw(rng, 0.02, 0.3) / (1 + (distance / draw(rng, 0.8, 2)) ** 3)
        self.targets.add_soma(
            distance < 1, center, radius, 1 + 0.4 * radius * self.voxel[2] / self.voxel[0], cell.reach / self.voxel[2]
        )

    def add_clutter(self) -> None:
        """What else a sample holds: specks, debris, unstained cells, vessels, glowing patches and haze."""
        rng, shape = self.rng, self.shape
        area = self.light.size / 256**2 / (1 if self.is_flat else 6)

        def anywhere(number: int) -> np.ndarray:
            return rng.uniform(0, 1, (number, 3)) * shape * [not self.is_flat, 1, 1]

        if rng.random() < 0.5:
            points = anywhere(int(draw(rng, 3, 600) * area))
            light = draw(rng, 0.05, 1) * rng.lognormal(0, 0.7, len(points))
            self.blobs(points, rng.exponential(draw(rng, 0.2, 1.2), len(points)), light)
        for center in anywhere(rng.poisson(1.2) * (rng.random() < 0.6)):
            radius = draw(rng, 2.5, 14) if rng.random() < 0.7 else draw(rng, 12, 50)
            distance = self.body(center, radius, rng.uniform(0, 0.35), rng.uniform(0, 3))
            grain = np.exp(rng.uniform(0, 0.5) * smooth_noise(rng, shape, draw(rng, 1.5, 8)))
            self.light += draw(rng, 0.03, 3 if radius < 12 else 1) * self.filled(distance, radius) * grain
        if rng.random() < 0.15:
            # A vessel or a tissue edge: a wide band along a contour of smooth noise, which may have lit walls.
            field = smooth_noise(rng, shape, draw(rng, 120, 300))
            across = np.abs(field - field.flat[rng.integers(field.size)]) / (np.hypot(*np.gradient(field)) + 1e-4)
            band = 0.5 - 0.5 * np.tanh((across - draw(rng, 8, 18)) / 2)
            walls = 4 * band * (1 - band) * np.exp(0.6 * smooth_noise(rng, shape, 5))
            self.light += draw(rng, 0.03, 0.4) * (band + rng.uniform(0, 0.8) * walls)
        if rng.random() < 0.5:
            spread = draw(rng, 2.5, 12)
            self.light += draw(rng, 0.1, 1.5) * ndimage.uniform_filter(
                ndimage.uniform_filter(self.light, (5, 2 * spread, 2 * spread)), (1, spread + 1, spread + 1)
            )
        if not self.is_flat and rng.random() < 0.75:
            self._add_defocus()
        if rng.random() < 0.5:
            texture = sum(smooth_noise(rng, shape, draw(rng, 2, 40), draw(rng, 2, 40)) for _ in range(3))
            self.light += draw(rng, 0.01, 0.2) * np.exp(rng.uniform(0.1, 0.35) * texture)

    def _add_defocus(self) -> None:
        """Light from other planes, which spreads, fades and drifts sideways with distance, and unevenly so."""
        rng, sharp = self.rng, self.light.copy()
        for lobe in range(rng.integers(2, 5)):
            way, is_streak = slice(None, None, (-1) ** lobe), lobe > 1 or rng.random() < 0.2
            fading, spread = rng.uniform(0.5, 0.92), draw(rng, 0.3, 0.9) if is_streak else draw(rng, 0.6, 2)
            drift = rng.integers(-2, 3, 2) * is_streak
            share, glow = draw(rng, 0.1, 0.9) * (1 - fading), np.zeros_like(sharp[0])
            for plane, source in zip(self.light[way], sharp[way], strict=True):
                plane += share * glow
                glow = np.roll(ndimage.gaussian_filter(fading * glow + source, spread), drift, (0, 1))
