from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from funtools.cli.association_options import ModelFiles, ModelOptions, ScanOptions
from funtools.cli.hmm_options import TextBinSize
from funtools.cli.options import Output
from funtools.cli.registry import command
from funtools.errors import DataError, UsageError

if TYPE_CHECKING:
    from funtools.hmm.model import Model


@command("stack-hmm select")
def select(
    scan: ScanOptions,
    files: ModelFiles = None,
    model: ModelOptions = None,
    output: Output = None,
    calls: Annotated[
        list[str] | None,
        typer.Option(
            "--calls", metavar="CALLS", help="The training calls, for the BIC of ChromHMM's models."
        ),
    ] = None,
    held_out: Annotated[
        list[str] | None, typer.Option(metavar="CALLS", help="Calls that the models were not trained on.")
    ] = None,
    permutations: Annotated[
        int, typer.Option(min=0, max=1000, metavar="N", help="Shuffles of the individuals, per model.")
    ] = 3,
    bin_size: TextBinSize = None,
) -> None:
    """Choose a number of states.

    Prints a row per model: its gQTLs (real and with individuals shuffled), the median Spearman correlation
    of each pair of marks, its log-likelihood, BIC and held-out log-likelihood. As in the paper, the model
    with the most gQTLs is `chosen`. Ties, and runs without genotypes, go by held-out likelihood and then BIC.

    Examples:
      # A range from `stack-hmm train`
      funtools stack-hmm select range.h5 --bfile demo/study/genotypes
      # A directory of ChromHMM's models
      funtools stack-hmm select learned --calls binary
    """
    from contextlib import nullcontext

    from funtools.association import selection
    from funtools.hmm.model import bic, read_models
    from funtools.io.files import require_format
    from funtools.io.results import write_tables
    from funtools.io.tsv import text_column

    require_format(output, "text", "h5")
    paths = [path for name in (*(files or ()), *(model or ())) for path in _model_files(name)]
    if not paths:
        raise UsageError("give the models to choose from")
    named = sorted(((each, path) for path in paths for each in read_models(path)), key=lambda m: m[0].states)
    models = selection.comparable([each for each, _ in named])
    if calls:
        values, bins = _log_likelihoods(models, calls, bin_size)
        pairs = zip(models, values, strict=True)
        models = [replace(each, log_likelihood=value, bic=bic(each, value, bins)) for each, value in pairs]
    if held_out:
        pairs = zip(models, _log_likelihoods(models, held_out, bin_size)[0], strict=True)
        models = [replace(each, held_out_log_likelihood=value) for each, value in pairs]
    with scan.open(models[0], output) if scan.genotypes.inputs else nullcontext() as study:
        result = selection.select(models, study, permutations)
    result["model"] = text_column([path for _, path in named])
    inputs = [*paths, *scan.inputs, *(calls or ()), *(held_out or ())]
    write_tables(output, "hmm-selection", {"models": result}, inputs)


def _model_files(name: str) -> list[str]:
    if not Path(name).is_dir():
        return [name]
    if not (found := sorted(map(str, Path(name).glob("model_*.txt*")))):
        raise DataError(f"{name} has no model_K.txt; name the model files")
    return found


def _log_likelihoods(
    models: list["Model"], calls: list[str], bin_size: int | None
) -> tuple[list[float], int]:
    from funtools.association.selection import log_likelihoods
    from funtools.hmm.cohort import open_cohort

    with open_cohort(calls, "calls", bin_size, models[0].bin_size) as cohort:
        return log_likelihoods(models, cohort)
