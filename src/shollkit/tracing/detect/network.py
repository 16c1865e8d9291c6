"""Run the trained networks over the parts of an image that hold anything, tile by tile."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnxruntime
from scipy import ndimage
from scipy.special import expit, logit

from shollkit.tracing.detect.contrast import GRID, STEPS, ZERO, network_input

REACH = 100  # pixels, the unit of the map of reaches

_CHANNELS = 12
_TILE, _HALO = 72, 5  # in grid cells
_LIT = 4.4  # SDs of the smoothed noise, above which a part of a stack is worth a look
_LEAST = float(logit(0.08))  # weaker answers are dropped at once


@dataclass(frozen=True)
class Maps:
    """The network's answers, at just those voxels where they are not near 0."""

    line_voxels: np.ndarray  # (n, 3)
    line: np.ndarray  # how near each is to a centre line, up to 1
    neurite: np.ndarray  # the probability that a neurite passes within about two pixels
    line_radius: np.ndarray  # pixels
    outward: np.ndarray  # (n, 2) y, x
    soma_voxels: np.ndarray  # (m, 3), at every second row and column
    inside: np.ndarray  # the probability of lying in a soma
    center: np.ndarray  # how near each is to a soma's centre, up to 1
    soma_radius: np.ndarray  # pixels
    reach: np.ndarray  # pixels; how far a cell that looks like this one usually extends


def run_network(contrast: np.ndarray) -> Maps:
    """The maps for a (z, y, x) stack from `local_contrast`."""
    threads = int(os.environ.get("OMP_NUM_THREADS") or min(os.cpu_count() or 1, 4))
    if len(contrast) == 1:
        session = _session("flat", threads)
        highest, lowest = (_by_cell(contrast[0], extreme, GRID) for extreme in (np.maximum, np.minimum))
        found = list(_plane_maps(session, contrast, 0, ndimage.maximum_filter(highest > np.maximum(lowest, ZERO), 3)))
    else:
        # A stack's tiles are too small to share between threads, so each takes planes of its own.
        session = _session("stack", 1)
        with ThreadPoolExecutor(threads) as pool:
            planes = pool.map(
                lambda z: list(_plane_maps(session, contrast, z, _lit(contrast, z))), range(len(contrast))
            )
            found = [tile for plane in planes for tile in plane]
    found.append(_sparse(np.zeros((_CHANNELS, 0, 0), np.float32), np.zeros((0, 0), bool), np.zeros(3, np.intp)))
    return Maps(*map(np.concatenate, zip(*found, strict=True)))


@cache
def _session(name: str, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_mem_pattern = threads, False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    weights = Path(__file__).with_name(f"{name}.onnx").read_bytes()
    return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])


def _by_cell(plane: np.ndarray, combine: np.ufunc, size: int) -> np.ndarray:
    rows = combine.reduceat(plane, np.arange(0, plane.shape[0], size), axis=0)
    return combine.reduceat(rows, np.arange(0, plane.shape[1], size), axis=1)


def _lit(contrast: np.ndarray, z: int) -> np.ndarray:
    """The grid cells of a plane in or near which some 4 × 4 × 3 voxels stand out. Most of a stack is empty."""
    slab = contrast[max(z - 1, 0) : z + 2]
    sums = np.pad(slab.sum(axis=0, dtype=np.int16), [(0, size % 2 + 2) for size in slab.shape[1:]], mode="edge")
    sums = sums[::2] + sums[1::2]
    sums = sums[:, ::2] + sums[:, 1::2]
    sums = sums[1:] + sums[:-1]
    sums = sums[:, 1:] + sums[:, :-1]
    low, middle = np.percentile(sums[::4, ::4], [16, 50])
    limit = np.clip(middle + _LIT * (middle - low), *(16 * len(slab) * (ZERO + STEPS * np.array([0.3, 1.5]))))
    lit = ndimage.binary_dilation(_by_cell(sums, np.maximum, GRID // 4) > limit, np.ones((3, 3)))
    return _by_cell(lit, np.logical_or, 2)


def _plane_maps(
    session: onnxruntime.InferenceSession, contrast: np.ndarray, z: int, wanted: np.ndarray
) -> Iterator[tuple[np.ndarray, ...]]:
    """The sparse maps of each tile that covers the wanted grid cells of a plane."""
    areas = ndimage.label(wanted, np.ones((3, 3)))[0]
    for area, (rows, columns) in enumerate(ndimage.find_objects(areas), 1):
        for top, bottom, first_row, last_row in _tiles(rows):
            for left, right, first_column, last_column in _tiles(columns):
                own = np.zeros((bottom - top, right - left), bool)
                core = areas[first_row:last_row, first_column:last_column] == area
                own[first_row - top : last_row - top, first_column - left : last_column - left] = core
                if not own.any():
                    continue
                part = network_input(contrast, z, slice(GRID * top, GRID * bottom), slice(GRID * left, GRID * right))
                padded = np.zeros((1, len(part), GRID * len(own), GRID * own.shape[1]), np.float32)
                padded[0, :, : part.shape[1], : part.shape[2]] = part
                own = own.repeat(GRID // 2, axis=0).repeat(GRID // 2, axis=1)
                own[-(-part.shape[1] // 2) :] = own[:, -(-part.shape[2] // 2) :] = False
                yield _sparse(_answer(session, padded), own, np.array([z, GRID * top, GRID * left]))


def _answer(session: onnxruntime.InferenceSession, tile: np.ndarray) -> np.ndarray:
    """A 2D image is also shown upside down and off the grid. The mean of the two answers is steadier than either."""
    answer = session.run(None, {"contrast": tile})[0][0]
    if tile.shape[1] > 1:
        return answer
    turned = np.pad(tile[..., ::-1, ::-1], [(0, 0), (0, 0), (6, 10), (10, 6)])
    second = session.run(None, {"contrast": turned})[0][0, :, 3:-5, 5:-3][:, ::-1, ::-1]
    answer[:4] += second[3::-1]  # the four pixels of each coarse one swap places,
    answer[8:10] -= second[8:10]  # and directions turn round
    answer[4:8] += second[4:8]
    answer[10:] += second[10:]
    return np.divide(answer, 2, out=answer)


def _tiles(span: slice) -> list[tuple[int, int, int, int]]:
    """Even pieces of a span, each as its start and stop with the halo, and then without."""
    length = span.stop - span.start
    pieces = -(-length // _TILE)
    cuts = [span.start + length * piece // pieces for piece in range(pieces + 1)]
    return [(max(a - _HALO, span.start), min(b + _HALO, span.stop), a, b) for a, b in pairwise(cuts)]


def _sparse(answer: np.ndarray, own: np.ndarray, corner: np.ndarray) -> tuple[np.ndarray, ...]:
    """The fields of `Maps` from one tile's (channels, y / 2, x / 2) answer."""
    width = own.shape[1]
    answer, own = answer.reshape(_CHANNELS, own.size), own.ravel()
    quarter, at = np.divmod(np.flatnonzero((answer[:4] > _LEAST) & own), max(own.size, 1))
    body = np.flatnonzero((np.maximum(answer[5], answer[6]) > _LEAST) & own)

    def voxels(index: np.ndarray, within: np.ndarray | int) -> np.ndarray:
        return corner + np.array([0 * index, index // width * 2 + within // 2, index % width * 2 + within % 2]).T

    lines = (
        voxels(at, quarter),
        expit(answer[quarter, at]),
        expit(answer[4, at]),
        np.exp(answer[7, at]),
        answer[8:10, at].T,
    )
    return (
        *lines,
        voxels(body, 0),
        expit(answer[5, body]),
        expit(answer[6, body]),
        np.exp(answer[11, body]),
        REACH * np.exp(answer[10, body]),
    )
