from typing import Annotated

import typer

from funtools.cli.enrich_options import States, Table, Threshold, check_output, write_result
from funtools.cli.options import ChainFile, Output
from funtools.cli.registry import command
from funtools.errors import UsageError


@command("enrich genes")
def genes(
    regions: Annotated[
        str,
        typer.Argument(metavar="REGIONS", help="A BED, variants, one track of scores, or a list of genes."),
    ],
    gene_sets: Annotated[str, typer.Option(metavar="GMT", help="The gene sets, by symbol or ID.")],
    genes: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A GTF, or a BED or table of TSSs. A list of genes needs none."),
    ] = None,
    genome: Annotated[
        str | None,
        typer.Option(metavar="BUILD", help="hg19, hg38 or a file of lengths. Default: by the genes."),
    ] = None,
    background: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Where regions could lie, as BED; for a list, the genes tested."),
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take a list of genes from this column of REGIONS.")
    ] = None,
    upstream: Annotated[
        int, typer.Option(min=0, max=10**9, metavar="BP", help="The basal domain before a TSS.")
    ] = 5000,
    downstream: Annotated[
        int, typer.Option(min=0, max=10**9, metavar="BP", help="The basal domain after a TSS.")
    ] = 1000,
    extension: Annotated[
        int, typer.Option(min=0, max=10**9, metavar="BP", help="The furthest that a domain extends.")
    ] = 1_000_000,
    all_genes: Annotated[
        bool, typer.Option("--all-genes", help="Keep a GTF's genes that do not code for protein.")
    ] = False,
    chain: ChainFile = None,
    states: States = None,
    threshold: Threshold = 0.5,
    table: Table = None,
    output: Output = None,
) -> None:
    """Find the gene sets that regions lie near, or that a list of genes is enriched in.

    As in GREAT, a gene owns a basal domain around its TSS, which extends to its neighbours' basal domains,
    and a region counts at its middle. `p` is from the binomial test over regions, and `hyper_p` from the
    hypergeometric test over genes. For a list of genes, `p` is the hypergeometric one. `enriched` is 1
    where each FDR is under 5% and more than five of the set's genes were found.

    The table `gene_sets` is best first. For regions, `domains` has each gene's domain.

    Examples:
      # Sets near regions
      funtools enrich genes demo/enrich/hits.bed --genes demo/enrich/tss.tsv --gene-sets demo/enrich/sets.gmt
      # Sets in a list of genes
      funtools enrich genes demo/enrich/gene_list.txt --gene-sets demo/enrich/sets.gmt
    """
    from funtools.enrich.genes import DomainRule, list_enrichment, region_enrichment
    from funtools.enrich.query import read_query, read_regions
    from funtools.io.genes import read_genes
    from funtools.io.gmt import read_gene_sets
    from funtools.io.sizes import read_genome
    from funtools.io.variants import lift_intervals

    query = read_query(regions, column, states, threshold)
    check_output(output, table, ["gene_sets"] if isinstance(query, list) else ["gene_sets", "domains"])
    sets, starts = read_gene_sets(gene_sets), read_genes(genes, not all_genes) if genes else None
    if isinstance(query, list):
        tested = read_query(background) if background else None
        if not isinstance(tested, list | None):
            raise UsageError(f"{regions} lists genes, so --background must too, in one column")
        tables = {"gene_sets": list_enrichment(query, sets, starts, tested)}
    elif starts is None:
        raise UsageError(f"{regions} holds places; give the genes' TSSs with --genes")
    else:
        tables = region_enrichment(
            lift_intervals(query, chain) if chain else query,
            starts,
            sets,
            read_genome(genome) if genome else None,
            read_regions(background, threshold)[0] if background else None,
            DomainRule(upstream, downstream, extension),
        )
    write_result(output, "gene-enrichment", tables, [regions, genes, gene_sets, background, chain], table)
