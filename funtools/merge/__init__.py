"""Joining shards into the file that one run would have written."""

from collections.abc import Sequence
from contextlib import ExitStack

from funtools.errors import DataError, UsageError
from funtools.io.files import StrPath, require_format
from funtools.io.inputs import refuse_overwriting_inputs
from funtools.io.store import open_store
from funtools.merge.by_chromosome import merge_ld_scores
from funtools.merge.by_states import merge_models
from funtools.merge.by_tissue import merge_features, merge_scores, merge_variant_scores
from funtools.merge.checks import require_alike

_BY_TISSUE = {"features": merge_features, "scores": merge_scores, "variant-scores": merge_variant_scores}
KINDS = (*_BY_TISSUE, "ld-scores", "hmm")


def merge(
    shards: Sequence[StrPath],
    output: StrPath,
    *,
    tissues: Sequence[str] | None = None,
    chromosomes: Sequence[str] | None = None,
    states: Sequence[int] | None = None,
) -> None:
    """Join files of one kind. `tissues`, `chromosomes` or `states` is exactly what they must hold.

    Tissues come in the order of `tissues`, or else of the shards. LD scores default to chromosomes 1 to 22.
    """
    require_format(output, "h5")
    refuse_overwriting_inputs(output, shards)
    if not shards:
        raise UsageError("give the shards to merge")
    with ExitStack() as stack:
        stores = [stack.enter_context(open_store(path, *KINDS)) for path in shards]
        require_alike(stores, [store.kind for store in stores], "kinds")
        kind = stores[0].kind
        fitting = "--samples" if kind in _BY_TISSUE else "--states" if kind == "hmm" else "--chromosomes"
        for option, value in (("--samples", tissues), ("--chromosomes", chromosomes), ("--states", states)):
            if value is not None and option != fitting:
                raise DataError(f"{stores[0].name} is of kind {kind}, which takes {fitting}, not {option}")
        if kind in _BY_TISSUE:
            _BY_TISSUE[kind](stores, output, tissues)
        elif kind == "hmm":
            merge_models(stores, output, states)
        else:
            merge_ld_scores(stores, output, chromosomes)
