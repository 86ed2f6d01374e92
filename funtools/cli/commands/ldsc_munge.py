from typing import Annotated

import typer

from funtools.cli.ldsc_options import per_trait
from funtools.cli.options import Output
from funtools.cli.registry import command
from funtools.errors import UsageError


@command("ldsc-weight munge")
def munge(
    raw: Annotated[str, typer.Argument(metavar="RAW", help="GWAS results: a table or a GWAS-VCF.")],
    n: Annotated[
        str | None,
        typer.Option("--n", "--N", metavar="N", help="The sample size; it overrides the file's own."),
    ] = None,
    min_info: Annotated[
        float, typer.Option("--info", min=0, metavar="X", help="Drop SNPs with a lower INFO.")
    ] = 0.9,
    maf: Annotated[
        float, typer.Option(min=0, max=0.5, metavar="X", help="Keep SNPs with MAF above this.")
    ] = 0.01,
    min_n: Annotated[
        float | None,
        typer.Option(
            min=0, metavar="N", help="Drop SNPs with a lower N. Default: the 90th percentile / 1.5."
        ),
    ] = None,
    snps: Annotated[
        str | None,
        typer.Option(
            "--snps", "--merge-alleles", metavar="LIST", help="Keep only these SNPs, where the alleles agree."
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME",
            help="Say which column is snp, chr, bp, a1 (the effect allele), a2, beta, or, z, se, p, "
            "log10p, chisq, n, cases, controls, frq, info, nstudy or test. ROLE= ignores it. Repeatable.",
        ),
    ] = None,
    a1_inc: Annotated[
        bool, typer.Option("--a1-inc", help="A1 always raises the trait, so every Z is positive.")
    ] = False,
    no_sign_check: Annotated[
        bool, typer.Option("--no-sign-check", help="Accept mostly positive or mostly negative Z.")
    ] = False,
    output: Output = None,
) -> None:
    """Turn GWAS results into ldsc's SNP A1 A2 Z N.

    Columns are known by their names: those of PLINK, BOLT-LMM, REGENIE, SAIGE, fastGWA, METAL, the GWAS
    Catalog, GWAS-VCF and most consortia. A1 is the effect allele. CHR and BP follow where they are known.
    stderr says which columns were used and how many rows each filter dropped.

    Examples:
      # A file with its own sample sizes
      funtools ldsc-weight munge demo/gwas/pulse.tsv -o pulse.sumstats.gz
      # State the sample size, and a column
      funtools ldsc-weight munge demo/gwas/pulse.tsv --n 120000 --column p=P -o pulse.h5
    """
    from funtools.io.files import require_format
    from funtools.io.snps import read_snp_list
    from funtools.io.sumstats import write_sumstats
    from funtools.ldsc.munge import MungeOptions, munge

    require_format(output, "text", "h5")
    if not all("=" in item for item in column or ()):
        raise UsageError("write --column as ROLE=NAME, such as --column p=P_META")
    named = {role.lower(): name for role, _, name in (item.partition("=") for item in column or ())}
    listed = None if snps is None else read_snp_list(snps)
    options = MungeOptions(
        per_trait(n, "--n", 1)[0], min_info, maf, min_n, named, listed, a1_inc, not no_sign_check
    )
    write_sumstats(output, munge(raw, options))
