"""Let a nuclear stain say which bodies are somata, and part somata that touch."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.feature import peak_local_max
from skimage.filters import threshold_otsu

from shollkit.image import Image
from shollkit.tracing.detect.detection import Soma
from shollkit.tracing.detect.stain import find_stain
from shollkit.tracing.detect.view import view_of
from shollkit.tracing.grid import planes_of

_Z_STEP, _PIXEL = 2.0, 1.0  # µm
_SMOOTHING = 2.0  # µm, which leaves one peak in a nucleus


def find_nuclei(pixels: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """The (n, 3) centres of the nuclei, in µm."""
    image = Image(pixels)
    view = view_of(planes_of(image), find_stain(image), spacing, _Z_STEP, _PIXEL)
    smooth = ndimage.gaussian_filter(view.contrast.levels, _SMOOTHING / view.voxel, output=np.float32)
    peaks = peak_local_max(smooth, 2, threshold_abs=threshold_otsu(smooth.ravel()), exclude_border=False)
    return view.position(peaks)


def around_nuclei(somata: list[Soma], nuclei: np.ndarray) -> list[Soma]:
    """A sure soma for each nucleus in a body. A body with none is a swelling."""
    if not somata or not len(nuclei):
        return [replace(soma, probability=0.0) for soma in somata]
    owner = np.repeat(np.arange(len(somata)), [len(soma.body) for soma in somata])
    distance, nearest = KDTree(np.vstack([soma.body for soma in somata])).query(nuclei)
    found = []
    for number, soma in enumerate(somata):
        own = nuclei[(owner[nearest] == number) & (distance < _Z_STEP)]
        if len(own) < 2:
            found.append(replace(soma, probability=float(len(own))))
            continue
        share = KDTree(own).query(soma.body)[1]
        radius = soma.radius / np.sqrt(len(own))
        found += [
            Soma(at, radius, 1.0, soma.height, np.vstack([at, soma.body[share == i]]), soma.reach)
            for i, at in enumerate(own)
        ]
    return found
