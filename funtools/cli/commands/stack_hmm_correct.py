from typing import Annotated

import typer

from funtools.cli.hmm_options import Counts, TextBinSize
from funtools.cli.options import Categorical, StoreOutput
from funtools.cli.registry import command


@command("stack-hmm correct")
def correct(
    counts: Counts,
    output: StoreOutput,
    covariates: Annotated[
        str | None,
        typer.Option(
            metavar="TABLE",
            help="A row per individual or track, a column per covariate. Default: match quantiles only.",
        ),
    ] = None,
    categorical: Categorical = None,
    bin_size: TextBinSize = None,
) -> None:
    """Remove the effects of known covariates from counts.

    Each mark is quantile-normalised across individuals. In each bin, a Poisson regression on the covariates
    is then fitted and divided out. Columns of text are categories. Rows are joined by ID, which is an
    individual or `<individual>_<mark>`; anyone without a complete row is left out, and named.

    Examples:
      # Correct for batch and age
      funtools stack-hmm correct counts.h5 --covariates demo/cohort/covariates.tsv -o corrected.h5
    """
    from funtools.hmm import correction
    from funtools.hmm.cohort import open_cohort
    from funtools.io.covariates import read_covariates
    from funtools.io.files import require_format

    require_format(output, "h5")
    with open_cohort(counts or [], "counts", bin_size) as cohort:
        people = {name for column in cohort.columns for name in (column.track.sample, column.track.name)}
        table = read_covariates(covariates, categorical or (), people) if covariates else None
        correction.correct(cohort, table, output)
