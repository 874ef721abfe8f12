"""Runs that do not fit with the others, such as one that has not converged.

A bad run spoils the answers for its neighbours too, so a large error alone does not mark it. A run
is named only if the others predict each other much better without it, and then miss it by far
more than their uncertainty allows. A true case at the edge of a sweep does not pass both tests.
"""

import numpy as np

from flowfit.fields.cases import Cases, Values
from flowfit.surrogates.basis.fitting import at_knots, axes_and_places, knots_of, knots_reached
from flowfit.surrogates.basis.kernel import Places
from flowfit.surrogates.basis.process import Process, held_out_squares
from flowfit.surrogates.basis.reduced import gram_and_sizes
from flowfit.surrogates.basis.tuning import fit_process, optimism
from flowfit.surrogates.cases.encoding import fit_clock

CASES_PER_SUSPECT, MOST_SUSPECTS = 8, 4
"""One run in so many may be bad, and at most so many in all."""

MOST_CASES = 500
"""A larger sweep is not screened: one run weighs little in it."""

GAIN = 1.5
"""Without a bad run, the others' typical error in a field falls by at least this factor."""

SURPRISE = 12.0
"""A bad run is missed by this many times more, for its uncertainty, than the others typically are,
and by a third of this more than any of them."""

SLIGHT = 1e-4
"""A relative L2 error below this is a solver's ordinary noise."""

Misfits = dict[int, dict[str, float]]
Scores = dict[str, tuple[Values, Values]]


def find_misfits(cases: Cases) -> Misfits:
    """Return the position of each bad run, with its relative error in the fields that show it."""
    if len(cases) > MOST_CASES:
        return {}
    places, names = axes_and_places(cases, None)[1], cases.layout.fields
    knots = knots_of(cases, fit_clock(cases))
    knots, fields, norms = knots[: knots_reached(cases, knots).min()], {}, {}
    for index, name in enumerate(names):
        rows = at_knots(cases, index, knots)
        gram, sizes = gram_and_sizes(rows)
        if gram.any():
            fields[name] = gram, sizes
            square = np.isfinite(rows[0]).sum() * np.square(sizes).mean()
            norms[name] = np.sqrt(square or gram.trace())
    return _screen(places, fields, norms) if fields else {}


def _screen(
    places: Places, fields: dict[str, tuple[Values, Values]], norms: dict[str, float]
) -> Misfits:
    """Set the most surprising run aside, again and again, and keep the best set that is named."""
    kept = np.ones(len(places.linear), bool)
    most = min(MOST_SUSPECTS, len(kept) // CASES_PER_SUSPECT)
    found: Misfits = {}

    def score(kept: np.ndarray) -> Scores:
        return {name: _scores(places, *field, kept) for name, field in fields.items()}

    before = scores = score(kept)
    for _ in range(most):
        # A field that is predicted to round-off must not choose the suspect.
        surprises = [
            z / np.median(z[kept]) * (errors > SLIGHT * norms[name])
            for name, (errors, z) in scores.items()
        ]
        if not (worst := np.max(surprises, axis=0) * kept).any():
            break
        kept[np.argmax(worst)] = False
        named = _named(before, scores := score(kept), kept, norms)
        if len(named) == np.count_nonzero(~kept):
            found, before = named, scores
    erring = [own for name, own in fields.items() if before[name][0].max() > SLIGHT * norms[name]]
    if found or most < 2 or not erring:
        return found
    # Two neighbours that are wrong alike vouch for each other, until both are set aside.
    explained = np.max([_explained_by_pairs(places, *field) for field in erring], axis=0)
    kept = ~np.isin(range(len(kept)), np.divmod(explained.argmax(), len(kept)))
    named = _named(before, score(kept), kept, norms)
    return named if len(named) == 2 else {}


def _explained_by_pairs(places: Places, gram: Values, sizes: Values) -> Values:
    """Return the share of the misfit tr(P Y Yᵀ) that goes with each pair of cases."""
    factor = fit_process(places, gram, sizes, quick=True).terms[0].projected()
    p = factor.T @ factor
    q = p @ gram @ p
    crossed = np.outer(p.diagonal(), q.diagonal()) - p * q
    determinant = np.outer(p.diagonal(), p.diagonal()) - p * p
    share = np.divide(crossed + crossed.T, determinant, out=0 * p, where=determinant > 0)
    return np.triu(share, 1) / (p * gram).sum()


def _named(before: Scores, scores: Scores, kept: np.ndarray, norms: dict[str, float]) -> Misfits:
    """Return the runs among those set aside that pass both tests."""
    named: Misfits = {}
    for name, (errors, z) in scores.items():
        relative, gain = errors / norms[name], np.median(before[name][0][kept] / errors[kept])
        limit = SURPRISE * max(np.median(z[kept]), z[kept].max() / 3)
        for position in np.flatnonzero(~kept & (z > limit) & (relative > SLIGHT) & (gain > GAIN)):
            named.setdefault(int(position), {})[name] = float(relative[position])
    return named


def _scores(places: Places, gram: Values, sizes: Values, kept: np.ndarray) -> tuple[Values, Values]:
    """Return each case's error as the other `kept` ones predict it, also over its uncertainty."""
    among = np.ix_(kept, kept)
    process: Process = fit_process(places.take(kept), gram[among], sizes[kept], quick=True)
    weights, doubt = np.zeros_like(gram), np.empty(len(gram))
    weights[among], doubt[kept] = process.held_out()
    weights[np.ix_(~kept, kept)], doubt[~kept] = process(places.take(~kept))
    if not kept.all():
        doubt[~kept] *= optimism(process, gram[among])
    errors = np.sqrt(held_out_squares(weights, gram) + 1e-16 * gram.trace())
    return errors, errors / doubt
