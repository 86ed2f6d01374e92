from typing import Annotated

import typer

from funtools.cli.association_options import CovariateOptions, GenotypeOptions
from funtools.cli.hmm_options import ModelFile, ModelStates
from funtools.cli.options import Output, Seed
from funtools.cli.registry import command
from funtools.errors import UsageError
from funtools.feedback import note


@command("stack-hmm associate")
def associate(
    *,
    model: ModelFile,
    matrix: Annotated[
        str | None,
        typer.Option(metavar="TABLE", help="Genes, proteins or eigengenes x individuals; or QTLtools' BED."),
    ] = None,
    status: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Each individual's ID and status, or a .fam.")
    ] = None,
    output: Output = None,
    adjustment: CovariateOptions,
    max_fdr: Annotated[
        float, typer.Option(min=0, max=1, metavar="Q", help="Keep only associations with FDR up to this.")
    ] = 1,
    modules: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Genes and their modules: test the eigengenes.")
    ] = None,
    coherence: Annotated[
        bool, typer.Option("--coherence", help="Follow-up: do states tied to one module correlate more?")
    ] = False,
    motifs: Annotated[
        str | None,
        typer.Option(metavar="RESULT", help="Follow-up: candidate trans-regulators, from `enrich motif`."),
    ] = None,
    min_fold: Annotated[
        float, typer.Option(min=1, metavar="X", help="The fold that makes a motif enriched.")
    ] = 2**1.5,
    segments: Annotated[
        str | None,
        typer.Option(
            "--segments", metavar="SEGMENTS", help="Follow-up: correlation by distance from the TSS."
        ),
    ] = None,
    genes: Annotated[
        str | None,
        typer.Option(metavar="TSS_TABLE_OR_GTF", help="The genes' starts and symbols, for those two."),
    ] = None,
    symbols: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Two columns: a feature and its gene symbol.")
    ] = None,
    gqtls: Annotated[
        str | None,
        typer.Option(metavar="VARIANTS", help="Follow-up: are these gQTLs eQTLs? Needs the genotypes."),
    ] = None,
    genotypes: GenotypeOptions,
    versus: Annotated[
        str | None,
        typer.Option(
            metavar="RESULT", help="Follow-up: Fisher's overlap with an earlier, unfiltered result."
        ),
    ] = None,
    status_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of --status to use.")
    ] = None,
    case: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The status of the cases, where that is not plain.")
    ] = None,
    permutations: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10_000_000,
            metavar="N",
            help="Shuffles of the status (default: 10,000), or random sets for --gqtls (100).",
        ),
    ] = None,
    states: ModelStates = None,
    seed: Seed = 0,
) -> None:
    """Relate each state's emissions to expression, protein levels or disease.

    With --matrix, prints feature, state, mark, beta, se, p, fdr (within the mark), r, n and singleton, best
    first. A follow-up prints its own table instead; `-o FILE.h5` keeps the associations and any number of
    follow-ups.

    With --status, prints state, mark, Mann-Whitney's u and p, and p_adjusted from permutations; then beta,
    se and p of a logistic regression with the covariates.

    Examples:
      # Genes that go with a state
      funtools stack-hmm associate --model hmm.h5 --matrix demo/study/expression.bed --max-fdr 0.05
      # Factors whose motif and expression point at the same state
      funtools enrich motif states.bed --motifs demo/study/motifs.jaspar --genome demo/study/genome.fa \\
          -o motifs.tsv
      funtools stack-hmm associate --model hmm.h5 --matrix demo/study/expression.bed --motifs motifs.tsv
      # Cases against controls
      funtools stack-hmm associate --model hmm.h5 --status demo/study/status.tsv \\
          --covariates demo/study/covariates.tsv
    """
    from funtools.association.followups import Followups, run_followups
    from funtools.association.patterns import individuals
    from funtools.hmm.model import read_model
    from funtools.io.files import require_format
    from funtools.io.results import write_tables

    as_text = require_format(output, "text", "h5") == "text"
    asked = sum(map(bool, (coherence, motifs, segments, gqtls, versus)))
    for wrong, problem in [
        (bool(matrix) == bool(status), "give either --matrix or --status"),
        (status and (asked or modules or max_fdr < 1), "follow-ups, --modules and --max-fdr need --matrix"),
        (matrix and (status_column or case), "--status-column and --case go with --status"),
        (as_text and asked > 1, "text holds one follow-up; ask for one, or write -o FILE.h5"),
        (modules and (motifs or segments), "--motifs and --segments need genes; leave out --modules"),
        (bool(gqtls) != bool(genotypes.inputs), "--gqtls and its genotypes (--bfile or --vcf) go together"),
        (
            (genes or symbols) and not (motifs or segments),
            "--genes and --symbols serve --motifs and --segments",
        ),
        (gqtls and (permutations or 0) > 10_000, "--gqtls takes at most 10,000 --permutations"),
    ]:
        if wrong:
            raise UsageError(problem)
    fitted = read_model(model, states)
    table = adjustment.read(fitted)
    inputs = [model, matrix, status, adjustment.covariates, modules, motifs, segments, genes, symbols]
    if status:
        from funtools.association.status import compare_cases
        from funtools.io.status import read_status

        labels = read_status(status, individuals(fitted), status_column, case)
        compared = compare_cases(fitted, labels, table, permutations or 10_000, seed)
        result = compared["associations"]
        note(f"{(result['p_adjusted'] < 0.05).sum()} of {len(result['u']):,} tests have p_adjusted < 0.05")
        write_tables(output, "status-association", compared, inputs)
        return

    from funtools.association import features
    from funtools.association.modules import eigengenes
    from funtools.io.findings import read_pairs
    from funtools.io.matrix import read_matrix
    from funtools.io.tsv import text_column

    values, tables = read_matrix(matrix or "", individuals(fitted)), {}
    if modules:
        values = eigengenes(values, read_pairs(modules))
        columns = dict(zip(values.individuals, values.values.T, strict=True))
        tables["eigengenes"] = {"module": text_column(values.features)} | columns
    found = features.associate(fitted, values, table)
    count = found.significant.any(axis=(0, 2)).sum()
    note(f"{count:,} of {len(values.features):,} features go with a state at FDR < {features.FDR:g}")
    wanted = Followups(coherence, motifs, min_fold, segments, genes, symbols, versus)
    further = run_followups(found, wanted)
    if gqtls:
        from funtools.association.eqtls import eqtl_overlap
        from funtools.association.genotypes import read_hits

        listed = read_hits(gqtls)
        with genotypes.open(output) as opened:
            further["eqtls"] = eqtl_overlap(fitted, values, opened, listed, table, permutations or 100, seed)
    main = {} if as_text and further else {"associations": found.table(max_fdr)}
    write_tables(output, "association", main | further | tables, [*inputs, gqtls, versus, *genotypes.inputs])
