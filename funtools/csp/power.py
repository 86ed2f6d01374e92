"""The paper's simulation: how many more causal variants a GWAS finds with thresholds from the predictions."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from funtools.arrays import Columns, Floats, Ints, distinct
from funtools.csp.assign import note_uncovered
from funtools.csp.enrich import stack_traits
from funtools.csp.predictor import Predictor
from funtools.csp.study import trait_rng
from funtools.errors import DataError
from funtools.feedback import progress
from funtools.io.plink import Panel
from funtools.io.states import States
from funtools.io.variants import Variants
from funtools.parallel import thread_map
from funtools.stats import z_from_log_p

_LD_DISTANCE = 500_000
_TESTED_PER_CAUSAL = 2


@dataclass(frozen=True)
class Design:
    """The simulated study. The defaults are the paper's."""

    causal: int = 100
    samples: int = 2000
    effect: float = 0.1
    effect_sd: float = 0.05
    alpha: float = 0.05
    distance: int = 1000
    """A causal variant is found if a significant one lies this near."""
    repeats: int = 100


def rank_limits(curve: Columns, design: Design, tested: int) -> dict[str, Ints]:
    """By way of placing them: the k-th causal variant is among the first `limits[k]` variants by prior."""
    found = np.arange(1, design.causal + 1)
    precision, false_rate = (
        np.interp(found / design.causal, curve["recall"], curve[name])
        for name in ("precision", "false_positive_rate")
    )
    limits = {"held-out": found + false_rate * (tested - design.causal), "paper": found / precision}
    # Each limit leaves room for the variants before and after it.
    return {
        name: found
        + np.maximum.accumulate(np.rint(limit) - found).clip(0, tested - design.causal).astype(np.int64)
        for name, limit in limits.items()
    }


class _Gwas:
    """The tested variants in order of site, with their rows in the panel if there is one."""

    def __init__(self, sites: Ints, rows: Ints, panel: Panel | None, design: Design) -> None:
        self.sites, self._rows, self._panel, self._design = sites, rows, panel, design

    def simulate(self, causal: Ints, cutoffs: list[Floats], rng: np.random.Generator) -> list[float]:
        """The share of causal variants found under each set of cutoffs on |z|."""
        design, sites = self._design, self.sites
        firsts = np.searchsorted(sites, sites[causal] - design.distance)
        lasts = np.searchsorted(sites, sites[causal] + design.distance, "right")
        # Only variants this near can count, so only theirs are simulated.
        near = distinct(np.concatenate(list(map(np.arange, firsts, lasts))))
        own = np.searchsorted(near, causal)
        effects = rng.normal(design.effect, design.effect_sd, len(causal)) * rng.choice([-1, 1], len(causal))
        z = rng.normal(size=len(near))
        direct = z[own] + effects * np.sqrt(design.samples)
        if self._panel is not None:
            unit = _unit_genotypes(self._panel, self._rows[near])
            starts, stops = (
                np.searchsorted(sites[near], sites[causal] + step)
                for step in (-_LD_DISTANCE, _LD_DISTANCE + 1)
            )
            for place, statistic, window in zip(own, direct, map(slice, starts, stops), strict=True):
                r = (unit[window] @ unit[place]).clip(-1, 1)
                z[window] = r * statistic + np.sqrt(1 - r**2) * z[window]
        z[own] = direct
        passed = (np.cumsum(np.append(0, abs(z) >= cutoff[near])) for cutoff in cutoffs)
        firsts, lasts = np.searchsorted(near, [firsts, lasts])
        return [float(np.mean(counts[lasts] > counts[firsts])) for counts in passed]


def _unit_genotypes(panel: Panel, rows: Ints) -> Floats:
    """Centred, with missing calls at the mean, and of length 1 unless they do not vary."""
    dosages = panel.dosages(rows)
    called = ~np.isnan(dosages)
    means = np.nansum(dosages, 1, keepdims=True) / called.sum(1, keepdims=True).clip(min=1)
    centred = np.where(called, dosages - means, 0)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(min=1e-3)


def simulate_power(
    predictor: Predictor,
    states: States,
    tested: Panel | Variants,
    design: Design | None = None,
    seed: int = 0,
) -> Columns:
    """A row per trait and placement. A panel's markers bring their LD; other variants are independent."""
    design, panel = design or Design(), tested if isinstance(tested, Panel) else None
    variants = tested.markers.variants(tested.name) if isinstance(tested, Panel) else tested
    states = predictor.patterns.align(states)
    sites = states.sites_of(variants)
    covered = states.covers(sites)
    note_uncovered(~covered, variants, states, "are left out")
    rows = np.flatnonzero(covered)[np.argsort(sites[covered], kind="stable")]
    if len(rows) < _TESTED_PER_CAUSAL * design.causal:
        raise DataError(
            f"{variants.source} has {len(rows):,} variants with states, too few for {design.causal:,} "
            "causal ones; lower --causal"
        )
    gwas = _Gwas(sites[rows], rows, panel, design)
    flat = np.broadcast_to(z_from_log_p(np.log(design.alpha / len(rows))), len(rows))

    def study(task: tuple[str, Floats]) -> Columns:
        trait, logits = task
        rng, priors = trait_rng(seed, trait), expit(logits[rows].astype(np.float64))
        cutoffs = [flat, z_from_log_p(np.log(design.alpha * priors / priors.sum()))]
        shuffled = rng.permutation(len(rows))
        ranked = shuffled[np.argsort(-priors[shuffled], kind="stable")]
        curve = {
            name: column[predictor.curves["trait"] == trait] for name, column in predictor.curves.items()
        }
        placements = rank_limits(curve, design, len(rows))

        def repeat(task: tuple[Ints, np.random.Generator]) -> list[float]:
            limits, own = task
            return gwas.simulate(ranked[own.integers(np.append(0, limits[:-1]), limits)], cutoffs, own)

        tasks = [(limits, own) for limits in placements.values() for own in rng.spawn(design.repeats)]
        found = np.reshape(list(thread_map(repeat, tasks)), (len(placements), design.repeats, 2))
        gains = found[..., 1] - found[..., 0]
        return {
            "placement": np.array([*placements], object),
            "power_flat": found[..., 0].mean(1),
            "power_prior": found[..., 1].mean(1),
            "gain": gains.mean(1),
            "gain_se": gains.std(1, ddof=1) / np.sqrt(design.repeats),
        }

    # Priors for a few traits at a time, so that memory does not grow with their number.
    step = max(1, (1 << 26) // len(variants))
    parts = (predictor.only(predictor.traits[at : at + step]) for at in range(0, len(predictor.traits), step))
    tasks = (task for part in parts for task in zip(part.traits, part.logits(states, variants), strict=True))
    with threadpool_limits(1):
        return stack_traits(
            predictor.traits, list(progress(map(study, tasks), "simulating", len(predictor.traits)))
        )
