from typing import Annotated

import typer

from funtools.cli import csp_options as csp
from funtools.cli.options import ChainFile, Output, Seed, VariantsFile
from funtools.cli.registry import command
from funtools.errors import UsageError


@command("csp power")
def power(
    states: csp.StateFiles,
    model: csp.Predictor,
    bfile: csp.Bfile = None,
    variants: VariantsFile = None,
    traits: csp.Traits = None,
    causal: Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="Causal variants.")] = 100,
    samples: Annotated[
        int, typer.Option("--n", min=1, max=10**9, metavar="N", help="People in the GWAS.")
    ] = 2000,
    effect: Annotated[
        float,
        typer.Option(min=0, max=10, metavar="X", help="The mean size of an effect."),
    ] = 0.1,
    effect_sd: Annotated[
        float, typer.Option(min=0, max=10, metavar="X", help="Its standard deviation.")
    ] = 0.05,
    alpha: csp.Alpha = 0.05,
    distance: Annotated[
        int,
        typer.Option(
            min=0, max=500_000, metavar="BP", help="A significant variant this near finds a causal one."
        ),
    ] = 1000,
    repeats: Annotated[int, typer.Option(min=2, max=10**6, metavar="N", help="Simulated studies.")] = 100,
    chromosomes: csp.Chromosomes = None,
    chain: ChainFile = None,
    bin_size: csp.BinSize = None,
    names: csp.Names = None,
    output: Output = None,
    seed: Seed = 0,
) -> None:
    """Simulate the power of a GWAS, with a common threshold and with thresholds from the predictions.

    The tested variants are a panel's markers, with their LD, or else --variants, without. Prints `trait
    placement power_flat power_prior gain gain_se`. With the placement `held-out`, causal variants rank
    among the tested ones as held-out risk variants did among null ones. `paper` follows the
    precision-recall curve, and is optimistic.

    Examples:
      # The paper's design
      funtools csp power demo/csp/states --model predictor.h5 --bfile demo/gwas/panel
      # A larger study of smaller effects
      funtools csp power demo/csp/states --model predictor.h5 --bfile demo/gwas/panel --n 50000 \\
          --effect 0.02 --effect-sd 0.01
    """
    from funtools.csp.power import Design, simulate_power
    from funtools.csp.predictor import load_predictor
    from funtools.io.files import require_format
    from funtools.io.results import write_tables
    from funtools.io.variants import read_variants

    require_format(output, "text", "h5")
    if (bfile is None) == (variants is None):
        raise UsageError("give the tested variants, as either --bfile or --variants")
    predictor = load_predictor(model).only(traits or ())
    tested = csp.open_bfile(bfile, chromosomes) if bfile else read_variants(variants or "", chain)
    design = Design(causal, samples, effect, effect_sd, alpha, distance, repeats)
    table = simulate_power(
        predictor, predictor.patterns.open_states(states, bin_size, names), tested, design, seed
    )
    write_tables(output, "csp-power", {"power": table}, [*states, model, bfile, variants])
