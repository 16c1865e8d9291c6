"""The ways from one segment into another: through a junction, over a gap, or out of a soma."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from shollkit.tracing.detect.detection import Detection, Soma
from shollkit.tracing.link.segments import Lines, Segments, angle, dot, norm, point_search, unit

_PROBES = np.array([0.15, 0.3, 0.55, 0.85])  # shares of the longest gap, at which a tip looks for a line ahead
_NEAREST_TIPS, _BRIDGES = 6, 2  # for each tip
_DETOUR = 2.5  # how much longer a gap counts for turning aside by a right angle
_FACING = 0.4  # how much shorter, if it ends at a tip that points back
_RIM = 4.0  # pixels around a soma's mapped inside, in which centre lines fade out


@dataclass(frozen=True)
class Passages:
    """One entry for each way. A stem starts from a soma, and any other passage from the end of a segment."""

    start: np.ndarray
    end: np.ndarray  # at which the next segment is entered
    gap: np.ndarray  # voxels with no line, counted more where they turn aside
    bend: np.ndarray  # radians


def find_passages(detection: Detection, somata: list[Soma], max_gap: float) -> tuple[Segments, Passages, Passages]:
    """The segments outside the somata, the passages between them in order of their starts, and the stems."""
    pixel, centers = detection.voxel[2], np.array([soma.center for soma in somata]) / detection.voxel
    distance, soma = _outside(detection.points.position, somata, max_gap + _RIM * pixel, pixel)
    lines = Lines(detection.points, detection.edges, detection.voxel)
    outer = lines.keeping(distance > 0)
    lines = outer.keeping(real := outer.substantial())
    distance, soma = (values[distance > 0][real] for values in (distance, soma))
    tips = np.flatnonzero(lines.degree == 1)
    heading = -lines.ahead(tips, lines.graph.indices[lines.graph.indptr[tips]])[1]
    tip, target, bridge_gap = _bridges(lines, tips, heading, max_gap)

    # A stem starts at a tip near a soma, or at the nearest point of a line that comes close.
    gap = np.maximum(distance / pixel - _RIM, 0)
    is_stem = gap * pixel <= max_gap / 2
    is_stem[np.where(np.less(*distance[lines.edges].T), *lines.edges.T[::-1])] = False
    is_stem[tips] = gap[tips] * pixel <= max_gap
    gap[tips] *= _detour(dot(heading, unit(centers[soma[tips]] - lines.grid[tips])))
    stem = np.flatnonzero(is_stem)

    segments = Segments(lines, np.concatenate([target, stem]))
    which, end = segments.ends_at(stem)
    stem = stem[which]
    bend = angle(unit(segments.anchor[end] - centers[soma[stem]]), segments.heading[end])
    leads_away = (bend < 1) | (gap[stem] < _RIM) | (lines.degree[stem] == 1)
    stems = Passages(*(values[leads_away] for values in (soma[stem], end, gap[stem], bend)))

    which, entered = segments.ends_at(target)
    left = segments.ends_at(tip[which])[1]
    # What turns out to be no soma is a swelling, which neurites run through.
    number = len(stems.start)
    by_soma = csr_array((np.ones(number), (np.arange(number), stems.start)), (number, len(somata)))
    first, second = (by_soma @ by_soma.T).nonzero()
    ways = [
        (*segments.ends_at(segments.end_point), 0.0),
        (left, entered, bridge_gap[which]),
        (entered, left, bridge_gap[which]),
        (stems.end[first], stems.end[second], stems.gap[first] + stems.gap[second]),
    ]
    return segments, _sorted_passages(segments, ways), _with_neighbours(stems, somata, max_gap, pixel)


def _with_neighbours(stems: Passages, somata: list[Soma], max_gap: float, pixel: float) -> Passages:
    """The stems, each also offered to the somata beside its own. A false one would otherwise wall a true one in."""
    centers, radii = np.array([soma.center for soma in somata]), np.array([soma.radius for soma in somata])
    pairs = point_search(centers).query_pairs(2 * radii.max() + max_gap, output_type="ndarray")
    near, own = np.vstack([pairs, pairs[:, ::-1]]).T
    apart = (norm(centers[near] - centers[own]) - radii[near] - radii[own]).clip(0)
    close = apart <= max_gap / 2
    extra = csr_array((apart[close] / pixel + _RIM, (own[close], near[close])), (len(somata),) * 2)[stems.start].tocoo()
    which = np.append(np.arange(len(stems.start)), extra.row)
    gap = np.append(stems.gap, stems.gap[extra.row] + extra.data)
    return Passages(np.append(stems.start, extra.col), stems.end[which], gap, stems.bend[which])


def _outside(positions: np.ndarray, somata: list[Soma], reach: float, pixel: float) -> tuple[np.ndarray, np.ndarray]:
    """How many µm each position lies outside its nearest soma, and which that is. Past `reach` it may be infinite."""
    owner = np.repeat(np.arange(len(somata)), [len(soma.body) for soma in somata])
    # The hub of an astrocyte may be too small to have an inside, so each centre also stands for a ball.
    centers, balls = np.array([soma.center for soma in somata]), np.array([0.8 * soma.radius for soma in somata])
    bodies = point_search(np.vstack([soma.body for soma in somata]))
    distance, nearest = bodies.query(positions, distance_upper_bound=reach + balls.max())
    soma, near = owner[nearest.clip(max=len(owner) - 1)], np.isfinite(distance)
    distance[near] = np.minimum(distance[near] - pixel, norm(positions[near] - centers[soma[near]]) - balls[soma[near]])
    return distance, soma


def _detour(cosine: np.ndarray) -> np.ndarray:
    return 1 + _DETOUR * (1 - cosine)


def _bridges(lines: Lines, tips: np.ndarray, heading: np.ndarray, max_gap: float) -> tuple[np.ndarray, ...]:
    """For each tip, the likeliest points that it runs on to: the tips, those points, and the gaps."""
    if not len(tips):
        return tips, tips, np.zeros(0)
    position = lines.points.position
    reach = max_gap + 2 * lines.voxel[2]
    probes = position[tips, None] + reach * _PROBES[:, None] * unit(heading * lines.voxel)[:, None]
    others = point_search(position[tips]).query(probes[:, 1], _NEAREST_TIPS)[1].clip(max=len(tips) - 1)
    target = np.hstack([point_search(position).query(probes)[1], tips[others]])
    span = lines.grid[target] - lines.grid[tips, None]
    ahead = dot(unit(span), heading[:, None])
    headings = np.zeros_like(position)
    headings[tips] = heading
    facing = -dot(unit(span), headings[target]).clip(None, 0)
    gap = np.maximum(norm(span) - 1.5, 0.1) * _detour(ahead) * (1 - _FACING * facing)
    apart = lines.piece[target] != lines.piece[tips, None]
    possible = (norm(span * lines.voxel) <= reach) & (target != tips[:, None]) & (ahead > np.where(apart, -0.2, 0.7))
    gap[~possible] = np.inf
    # The best of all, and the best that leads to yet another piece.
    rows, chosen = np.arange(len(tips)), []
    for _ in range(_BRIDGES):
        best = gap.argmin(axis=1)
        chosen.append([part[np.isfinite(gap[rows, best])] for part in (tips, target[rows, best], gap[rows, best])])
        gap[lines.piece[target] == lines.piece[target[rows, best], None]] = np.inf
    return tuple(map(np.concatenate, zip(*chosen, strict=True)))


def _sorted_passages(segments: Segments, ways: list[tuple[np.ndarray, np.ndarray, np.ndarray | float]]) -> Passages:
    start, end, gap = map(np.concatenate, zip(*(np.broadcast_arrays(*way) for way in ways), strict=True))
    order = np.flatnonzero(start // 2 != end // 2)
    order = order[np.argsort(start[order], kind="stable")]
    start, end = start[order], end[order]
    # A sidestep counts as a bend too.
    chord = unit(segments.anchor[end] - segments.anchor[start])
    return Passages(
        start, end, gap[order], angle(-segments.heading[start], chord) + angle(chord, segments.heading[end])
    )
