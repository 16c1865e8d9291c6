"""Which blobs are somata, and not debris, growth cones, thick forks or lobes of another soma."""

from dataclasses import replace
from statistics import median

import numpy as np

from shollkit.tracing.skeleton import Network
from shollkit.tracing.somata import Blobs, Soma

# Each is a share of the typical soma's. A blob on another cell's neurites needs more than one that stands alone,
# unless it is far brighter and thicker than they are.
_MASS_ALONE, _MASS_DISTINCT, _MASS_ATTACHED = 0.15, 0.25, 0.5
_BRIGHTNESS_ALONE, _BRIGHTNESS_DISTINCT = 0.25, 0.5
_RADIUS_DISTINCT, _RADIUS_ATTACHED = 0.55, 0.75
_DISTINCT = 4.0  # brightness times radius, against the stoutest neurites'
_TWINS = 0.6  # two blobs in one body are two somata if their mass and brightness are this much alike
_SURE_GAP = 2.0  # µm of darkness that still joins two pieces


def plausible(candidates: list[Soma], network: Network) -> list[Soma]:
    """The blobs that are thicker than the neurites and not much dimmer, the likeliest somata first."""
    points = network.points
    radius, height = points.typical(points.radius), points.typical(points.height)
    blobs = [blob for blob in candidates if blob.radius >= 1.4 * radius and blob.brightness >= 0.4 * height]
    return sorted(blobs, key=lambda blob: -blob.brightness * blob.radius)


def choose(candidates: list[Soma], blobs: Blobs, network: Network, sure: Soma | None, lobes: bool) -> list[Soma]:
    """Go down the blobs, and take each that resembles those already taken. `sure` is taken first.

    With `lobes`, several blobs may be parts of one body. Nuclei cannot be.
    """
    piece = network.without_edges(network.dark > _SURE_GAP).piece
    stout = np.quantile(network.light[network.worth > 0], 0.9)
    somata: list[Soma] = []
    taken: set[int] = set()
    for blob in [sure, *candidates] if sure else candidates:
        pieces = set(piece[network.search.query_ball_point(blob.center, 1.5 * blob.radius)].tolist())
        if somata:
            alone, attached = _resembles(blob, somata, distinct=blob.brightness * blob.radius > _DISTINCT * stout)
            if not alone or any(_is_part(blob, soma, blobs, lobes) for soma in somata):
                continue
            if not attached and (taken & pieces or any(blobs.share_stain(blob, soma) for soma in somata)):
                continue
        somata.append(blob)
        taken |= pieces
    return somata


def soma_at(center: np.ndarray, candidates: list[Soma], network: Network) -> Soma:
    """The soma that the user marked. Without a blob there it is a bare root. A centre may lack z, which is NaN."""
    for blob in candidates:
        if blob.distance(np.where(np.isnan(center), blob.center, center)) < 1.3:
            return blob
    position = network.points.position
    nearest = np.nansum((position - center) ** 2, axis=1).argmin()
    radius = float(network.points.radius[nearest])
    return Soma(np.where(np.isnan(center), position[nearest], center), radius, max(radius, network.voxel[0]))


def around_nuclei(nuclei: list[Soma], candidates: list[Soma], blobs: Blobs) -> list[Soma]:
    """A blob for each nucleus in a stained cell. One with a blob to itself takes its shape."""
    if not nuclei:
        return []
    centers = np.array([nucleus.center for nucleus in nuclei])
    somata = [blobs.around(nucleus) for nucleus in nuclei]
    for blob in reversed(candidates):
        inside = np.flatnonzero(blob.distance(centers) < 1)
        if len(inside) == 1 and blob.radius > nuclei[inside[0]].radius * 0.8:
            somata[inside[0]] = replace(blob, mass=max(blob.mass, somata[inside[0]].mass))
    return [soma for soma in somata if soma.brightness > blobs.floor]


def _resembles(blob: Soma, somata: list[Soma], distinct: bool) -> tuple[bool, bool]:
    """Whether the blob would pass for a soma on its own, and whether it would even if attached to another cell."""
    mass, radius, brightness = (
        getattr(blob, name) / median(getattr(soma, name) for soma in somata)
        for name in ("mass", "radius", "brightness")
    )
    alone = mass >= _MASS_ALONE and brightness >= _BRIGHTNESS_ALONE
    # Dimmer yet wider than a soma: a lamella, or the glow around a bright dendrite.
    sheet = brightness < _BRIGHTNESS_DISTINCT and radius > 1.2
    if distinct and brightness >= _BRIGHTNESS_DISTINCT:
        return alone, mass >= _MASS_DISTINCT and radius >= _RADIUS_DISTINCT
    return alone, mass >= _MASS_ATTACHED and radius >= _RADIUS_ATTACHED and not sheet


def _is_part(blob: Soma, soma: Soma, blobs: Blobs, lobes: bool) -> bool:
    if soma.distance(blob.center) < 1:
        return True
    twins = all(_TWINS < ratio < 1 / _TWINS for ratio in (blob.mass / soma.mass, blob.brightness / soma.brightness))
    return lobes and not twins and blobs.are_one_body(blob, soma)
