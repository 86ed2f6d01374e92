"""Predictions as priors: for the variants of a credible set, or for the thresholds of a GWAS."""

import numpy as np
from scipy.special import expit, logit

from funtools.arrays import Array, Columns, Floats, Ints
from funtools.csp.assign import note_uncovered
from funtools.csp.predictor import Predictor
from funtools.csp.study import CLUSTER_NAMES, TRAIT_NAMES, read_with_columns
from funtools.errors import DataError, UsageError
from funtools.feedback import listing, note
from funtools.io.dialect import MISSING
from funtools.io.files import StrPath
from funtools.io.gwas_columns import ADDITIVE, spellings_of
from funtools.io.states import States
from funtools.io.variants import Variants
from funtools.stats import LOG_10, p_column

_PIP_NAMES = (
    "pip",
    "posterior",
    "probability",
    "prob",
    "pp",
    "postprob",
    "PICS_probability",
    "variable_prob",
)
_SET_NAMES = ("set", "cs", "cs_id", "credible_set", *CLUSTER_NAMES)
_LOCUS_NAMES = (*CLUSTER_NAMES, "region")
# SuSiE files the variants of no set under -1.
_NO_SET = ["-1", "-1.0", "NaN", *MISSING, *map(str.upper, MISSING)]
_MOST_IN_A_SET = 1.5


def read_credible_sets(
    path: StrPath, chain: StrPath | None = None, column: str | None = None, set_column: str | None = None
) -> Variants:
    """Variants with the extra column `pip`, and `set`, `locus` and `trait` if the file has them."""
    pip, sets = column or _PIP_NAMES, set_column or _SET_NAMES
    variants = read_with_columns(
        path, chain, ["pip"], pip=pip, set=sets, locus=_LOCUS_NAMES, trait=TRAIT_NAMES
    )
    _check_probabilities(variants, "pip")
    return variants


def read_gwas(path: StrPath, chain: StrPath | None = None, column: str | None = None) -> Variants:
    """Variants with the extra columns `p` and `log_p`. A named column holds p-values themselves."""
    names = column or spellings_of("p")
    variants = read_with_columns(
        path, chain, ["p", "log"], p=names, log_p=names, log=spellings_of("log10p"), test=spellings_of("test")
    )
    extra = variants.extra
    minus_log10 = extra.pop("log", None)
    if "p" not in extra and minus_log10 is not None:
        extra["log_p"] = -LOG_10 * abs(minus_log10)
        extra["p"] = np.exp(extra["log_p"])
    _check_probabilities(variants, "p")
    return _additive_only(variants)


def _additive_only(variants: Variants) -> Variants:
    """PLINK writes a row for each covariate too, with the covariate's p-value."""
    tests = variants.extra.pop("test", np.empty(0, object))
    kept = np.isin(tests, [test for test in set(tests) if ADDITIVE.fullmatch(test)])
    if kept.all() or not kept.any():
        return variants
    note(f"{variants.source}: dropped {np.count_nonzero(~kept):,} for a test other than ADD")
    return variants.select(kept)


def _check_probabilities(variants: Variants, key: str) -> None:
    if key not in variants.extra:
        raise DataError(f"{variants.source} has no column {key!r}; name the one that holds it with --column")
    values = variants.extra[key]
    if np.isnan(values).all():
        raise DataError(f"{variants.source} has no value of {key}; name another column with --column")
    for row in np.flatnonzero((values < 0) | (values > 1))[:1]:
        place = f"{variants.chromosomes[variants.codes[row]]}:{variants.positions[row]}"
        raise DataError(f"{variants.source}: {key} is {values[row]:g} at {place}; give values from 0 to 1")


def one_trait(predictor: Predictor) -> str:
    if len(predictor.traits) > 1:
        raise UsageError(
            f"{predictor.patterns.source} has {listing(predictor.traits, 3)}; pick one with --trait"
        )
    return predictor.traits[0]


def prior_logits(predictor: Predictor, states: States, variants: Variants, leave_out: bool) -> Floats:
    """A variant without states gets the training's base rate."""
    base_rate = predictor.models["base_rate"][predictor.model_of(one_trait(predictor))]
    logits = predictor.logits(states, variants, leave_out)[0].astype(np.float64)
    note_uncovered(np.isnan(logits), variants, states, "get an average prior")
    return np.nan_to_num(logits, nan=logit(base_rate))


def _sets_of(variants: Variants) -> tuple[Array, Ints]:
    """Each variant's set, by name and by number. Set numbers start again for each trait and locus."""

    def numbered(names: Array) -> Ints:
        labels = np.unique(names, return_inverse=True)[1]
        return np.unique(labels * len(variants.chromosomes) + variants.codes, return_inverse=True)[1]

    extra = variants.extra
    own = names = extra.get("set", np.full(len(variants), "1", object))
    member = ~np.isin(own, _NO_SET)
    if len(set(extra.get("trait", ()))) > 1:
        names = np.where(member, extra["trait"] + ":" + names, names)
    if "locus" in extra:
        # A locus column may also be each variant's own place, so it splits only what cannot be one set.
        sets = numbered(names)
        crowded = np.bincount(sets, np.nan_to_num(extra["pip"]))[sets] > _MOST_IN_A_SET
        names = np.where(member & crowded & (extra["locus"] != own), extra["locus"] + ":" + names, names)
    return names, numbered(names)


def reweight(predictor: Predictor, states: States, variants: Variants, leave_out: bool = True) -> Columns:
    """Multiply each `pip` by the predicted odds, and make each set (or else chromosome) sum to 1."""
    logits, pips = prior_logits(predictor, states, variants, leave_out), variants.extra["pip"]
    names, sets = _sets_of(variants)
    weights = np.where(np.isin(names, _NO_SET), np.nan, pips * np.exp(logits))
    totals = np.bincount(sets, np.nan_to_num(weights))
    posterior = weights / np.where(totals > 0, totals, np.nan)[sets]
    if crowded := np.count_nonzero(np.bincount(sets, np.where(np.isnan(weights), 0, pips)) > _MOST_IN_A_SET):
        note(
            f"the pips of {crowded:,} set(s) sum to over 1.5; if they hold several signals, give --set-column"
        )
    if np.isnan(posterior).any():
        note("the posterior is NA for a variant with no pip or no set, and where a whole set's pips are 0")
    return variants.columns() | {"set": names, "pip": pips, "prior": expit(logits), "posterior": posterior}


def thresholds(
    predictor: Predictor, states: States, variants: Variants, alpha: float = 0.05, leave_out: bool = True
) -> Columns:
    """Share `alpha` among the tested variants in proportion to their priors."""
    priors, p = expit(prior_logits(predictor, states, variants, leave_out)), variants.extra["p"]
    tested = ~np.isnan(p)
    threshold = np.where(tested, alpha * priors / priors[tested].sum(), np.nan)
    passed, flat = p <= threshold, p <= alpha / tested.sum()
    note(
        f"{passed.sum():,} of {tested.sum():,} tested variants pass their own threshold; "
        f"{flat.sum():,} pass the common one, {alpha / tested.sum():.3g}"
    )
    return variants.columns() | {
        "p": p_column(variants.extra["log_p"]),
        "prior": priors,
        "threshold": threshold,
        "significant": passed.astype(np.uint8),
    }
