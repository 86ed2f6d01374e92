from typing import Annotated

import typer

from funtools.cli.association_options import ScanOptions
from funtools.cli.hmm_options import ModelFile, ModelStates
from funtools.cli.options import ChainFile, Output
from funtools.cli.registry import command
from funtools.errors import UsageError
from funtools.feedback import note, note_table


@command("stack-hmm gqtl")
def gqtl(
    model: ModelFile,
    scan: ScanOptions,
    output: Output = None,
    max_p: Annotated[
        float | None,
        typer.Option(max=1, metavar="P", help="Report p up to this. Default: 5e-8 / (marks x states)."),
    ] = None,
    permutations: Annotated[
        int | None,
        typer.Option(
            min=0, max=1000, metavar="N", help="Shuffles of the individuals. Default: 3; 199 to replicate."
        ),
    ] = None,
    replicate: Annotated[
        str | None,
        typer.Option(metavar="VARIANTS", help="Test only these hits of another cohort, and print every p."),
    ] = None,
    chain: ChainFile = None,
    states: ModelStates = None,
) -> None:
    """Find variants that go with a state's emissions across individuals.

    Prints chrom, pos, id, state, mark, beta, se and p, then the allele that beta counts, the other allele,
    the first one's frequency, n, singleton (1 if one individual alone is high in the state) and top_share
    (the share of the emissions' variance due to one individual). The number of gQTLs goes to stderr, beside
    the number found with the individuals shuffled: trust it only where it is well above that.

    Examples:
      # The paper's analysis
      funtools stack-hmm gqtl --model hmm.h5 --bfile demo/study/genotypes -o gqtls.tsv
      # Replication; give it the model and genotypes of a second cohort
      funtools stack-hmm gqtl --model hmm.h5 --bfile demo/study/genotypes --replicate gqtls.tsv -o again.h5
    """
    from funtools.association import gqtl as method
    from funtools.association.genotypes import read_hits
    from funtools.hmm.model import read_model
    from funtools.io.files import require_format
    from funtools.io.results import write_tables

    require_format(output, "text", "h5")
    if max_p is not None and (replicate or not max_p >= 1e-300):
        raise UsageError("--max-p takes a number from 1e-300 to 1, and does not go with --replicate")
    if chain and not replicate:
        raise UsageError("--chain lifts the variants of --replicate; give those")
    fitted = read_model(model, states)
    listed = read_hits(replicate, chain) if replicate else None
    rounds = {} if permutations is None else {"permutations": permutations}
    with scan.open(fitted, output) as study:
        if listed:
            found = method.replicate(fitted, study, listed, **rounds)
            note_table(found.tables["summary"])
        else:
            found = method.find_gqtls(fitted, study, max_p, **rounds)
            facts = {name: values[0] for name, values in found.tables["summary"].items()}
            note(_TESTED.format(**facts))
            note((_FOUND + _PERMUTED * bool(facts["permutations"])).format(**facts))
        tables = {"hits": found.hit_table(fitted, study.genotypes.panel)} | found.tables
    write_tables(output, "gqtl-replication" if listed else "gqtl", tables, [model, *scan.inputs, replicate])


_TESTED = (
    "tested {variants:,} variants in {individuals:,} individuals, with {pcs} PCs, at p <= {threshold:.3g}"
)
_FOUND = "{gqtls:,} gQTLs, {nonsingleton_gqtls:,} of them outside the {singleton_states} singleton states"
_PERMUTED = (
    "; with individuals permuted, {permuted:,.1f} and {nonsingleton_permuted:,.1f} (mean of {permutations})"
)
