from typing import Annotated

import typer

from funtools.cli import csp_options as csp
from funtools.cli.options import ChainFile, Output, Seed
from funtools.cli.registry import command
from funtools.errors import UsageError
from funtools.feedback import note


@command("csp predict")
def predict(
    states: csp.StateFiles,
    model: Annotated[
        str,
        typer.Option(
            metavar="FILE.h5", help="Patterns from `csp fit` to train on, or a predictor to score with."
        ),
    ],
    variants: csp.Leads,
    repeats: Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="Half splits per trait.")] = 10,
    bfile: csp.Bfile = None,
    null: csp.Null = None,
    annotations: csp.Annotations = None,
    traits: csp.Traits = None,
    trait_column: csp.TraitColumn = None,
    cluster_column: csp.ClusterColumn = None,
    min_leads: csp.MinLeads = 5,
    null_size: csp.NullSize = 20_000,
    min_r2: csp.MinR2 = 0.95,
    window_kb: csp.Distance = 500,
    locus_kb: csp.Locus = None,
    chromosomes: csp.Chromosomes = None,
    chain: ChainFile = None,
    bin_size: csp.BinSize = None,
    names: csp.Names = None,
    output: Output = None,
    seed: Seed = 0,
) -> None:
    """Learn to tell a trait's variants from null ones, or score new variants.

    Given patterns, it fits a logistic model to the patterns' likelihoods and the states' z-scores, on half
    of the LD clusters at a time. It prints the mean AUPR on the other half, beside the base rate and two
    baselines: the best single epigenome, and all epigenomes linearly. An .h5 output is a predictor, with
    that table inside as `accuracy`.

    Given a predictor, it prints `chrom pos id probability` for the variants, in input order.

    Examples:
      # Train, and see how well it does
      funtools csp predict states/ --model csp.h5 --variants ibd.vcf --bfile eur.@ -o ibd.h5
      funtools export ibd.h5 --table accuracy
      # Score new variants
      funtools csp predict states/ --model ibd.h5 --variants new.vcf
    """
    options = csp.StudyOptions.among(locals())
    from funtools.csp.model import KIND, PREDICTOR_KIND
    from funtools.csp.predict import Training
    from funtools.io.files import require_format
    from funtools.io.store import open_store
    from funtools.io.tsv import write_tsv

    form = require_format(output, "text", "h5")
    with open_store(model, KIND, PREDICTOR_KIND) as store:
        trained = store.kind == PREDICTOR_KIND
    if trained:
        _score(options, output)
    elif form == "text":
        write_tsv(output, Training(*options.load(), seed).evaluate(repeats)[0])
    else:
        predictor = Training(*options.load(), seed).predictor(repeats)
        predictor.save(output or "", options.inputs)
        aupr, base_rate = (predictor.accuracy[name].mean() for name in ("aupr", "base_rate"))
        note(f"{len(predictor.traits):,} trait(s): mean AUPR {aupr:.3g}, at a base rate of {base_rate:.3g}")


def _score(options: csp.StudyOptions, output: str | None) -> None:
    from funtools.csp.predictor import load_predictor
    from funtools.io.results import write_tables
    from funtools.io.variants import read_variants

    if options.bfile or options.null or options.annotations:
        raise UsageError(
            f"{options.model} is trained already; leave out --bfile, --null and --annotation to score "
            "with it, or give the model from `csp fit`"
        )
    predictor = load_predictor(options.model).only(options.traits or ())
    variants = read_variants(options.variants, options.chain)
    states = predictor.patterns.open_states(options.states, options.bin_size, options.names)
    write_tables(output, "csp-variants", {"variants": predictor.score(states, variants)}, options.inputs)
