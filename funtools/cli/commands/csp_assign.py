from funtools.cli.csp_options import BinSize, Names, PatternModel, StateFiles
from funtools.cli.options import ChainFile, Output, VariantsFile, require_variants
from funtools.cli.registry import command


@command("csp assign")
def assign(
    states: StateFiles,
    model: PatternModel,
    variants: VariantsFile = None,
    chain: ChainFile = None,
    bin_size: BinSize = None,
    names: Names = None,
    output: Output = None,
) -> None:
    """Give each position, or each variant, its most probable pattern.

    Prints BED with the pattern's number in the fourth column; equal neighbours share a line. An .h5 output
    is a segmentation whose states are the patterns.

    With --variants it prints `chrom pos id pattern`, then the log-likelihood of each pattern, in input
    order.

    Examples:
      # The whole genome
      funtools csp assign demo/csp/states --model csp.h5 -o patterns.bed.gz
      # Variants
      funtools csp assign demo/csp/states --model csp.h5 --variants demo/variants.vcf
    """
    from funtools.csp.assign import assign_variants, write_bed, write_segmentation
    from funtools.csp.model import load_model
    from funtools.io.files import require_format
    from funtools.io.results import write_tables
    from funtools.io.variants import read_variants

    form = require_format(output, "text", "h5")
    require_variants(variants, chain)
    patterns = load_model(model)
    listed = read_variants(variants, chain) if variants else None
    opened = patterns.open_states(states, bin_size, names)
    if listed is not None:
        table = assign_variants(patterns, opened, listed)
        write_tables(output, "csp-variants", {"variants": table}, [*states, model, listed.source])
    elif form == "h5":
        write_segmentation(output or "", patterns, opened, [*states, model])
    else:
        write_bed(output, patterns, opened)
