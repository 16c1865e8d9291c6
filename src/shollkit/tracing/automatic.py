"""Trace every cell in an image."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shollkit.arbor import Arbor, Frame
from shollkit.errors import InputError
from shollkit.image import Image
from shollkit.settings.tracing import Tracing
from shollkit.tracing.bridges import bridged
from shollkit.tracing.crests import find_crests
from shollkit.tracing.field import grey_field, mask_field
from shollkit.tracing.grey import find_content, find_stain, planes_of
from shollkit.tracing.growth import grow
from shollkit.tracing.pruning import pruned
from shollkit.tracing.shaping import shaped
from shollkit.tracing.skeleton import thin
from shollkit.tracing.somata import Soma, find_blobs


def trace(
    image: Image | np.ndarray,
    pixel_size: float | Sequence[float] | None = None,
    center: Sequence[float] | None = None,
    *,
    settings: Tracing | None = None,
    **overrides: Any,
) -> list[Arbor]:
    settings = replace(settings or Tracing(), **overrides)
    if not isinstance(image, Image):
        image = Image(np.asarray(image))
    if pixel_size is not None:
        image = replace(image, pixel_size=tuple(np.atleast_1d(pixel_size).tolist()))
    center = image.center if center is None else center
    frame = Frame(image.shape[::-1], image.spacing()[::-1])
    spacing = np.array((image.spacing()[-1], *image.spacing())[-3:])
    planes, stain = planes_of(image), find_stain(image, settings.polarity)
    if find_content(image) == "grey":
        field = grey_field(planes, stain.grey, spacing, 1.1)
    else:
        low = min(stain.grey(plane).min() for plane in planes)
        field = mask_field(planes, lambda plane: (stain.grey(plane) > low).astype(np.float32), spacing, 1.1)
    crests = find_crests(field)
    if not len(crests):
        raise InputError("no cell was found")
    noise = np.maximum(crests.noise, crests.typical(crests.contrast) / 30)
    worth = np.minimum(crests.contrast / noise - 2.5, 3)
    crests, worth = crests[worth > -1], worth[worth > -1]
    network = bridged(thin(crests, worth, field.voxel, settings.min_branch), field, settings.max_gap)
    somata = find_blobs(field, settings.min_soma_radius)
    if center is not None:
        where = np.array((*center, 0.0)[2::-1], float)
        radius = next((blob.radius for blob in somata if blob.distance(where) < 1), spacing[2])
        somata = [Soma(where, radius, radius)]
    if not somata:
        raise InputError("no soma was found; give the centre")
    somata = [soma for soma in somata if soma.mass >= 0.25 * somata[0].mass]
    trees = [pruned(tree, network, settings.min_branch) for tree in grow(network, field, somata, settings.max_gap)]
    names = [image.name] if len(trees) == 1 else [f"{image.name}_{i + 1}" for i in range(len(trees))]
    found = {"snr": crests.typical(crests.contrast / crests.noise)}
    return [
        replace(shaped(tree, network, field, frame), name=name, quality=1.0, found=found)
        for tree, name in zip(trees, names, strict=True)
    ]
