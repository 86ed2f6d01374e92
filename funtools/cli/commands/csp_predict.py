from typing import Annotated

import typer

from funtools.cli import csp_options as csp
from funtools.cli.options import Output
from funtools.cli.registry import command
from funtools.errors import UsageError
from funtools.feedback import note


@command("csp predict")
def predict(
    study: csp.StudyOptions,
    model: Annotated[
        str,
        typer.Option(
            metavar="FILE.h5", help="Patterns from `csp fit` to train on, or a predictor to score with."
        ),
    ],
    repeats: Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="Half splits per trait.")] = 10,
    output: Output = None,
) -> None:
    """Learn to tell a trait's variants from null ones, or score new variants.

    Given patterns, it fits a logistic model to the patterns' likelihoods and the states' z-scores, on half
    of the LD clusters at a time. It prints the mean AUPR on the other half, beside the base rate and two
    baselines: the best single epigenome, and all epigenomes linearly. An .h5 output is a predictor, with
    that table inside as `accuracy`; its training resumes from FILE.checkpoint.h5 if it was stopped.

    Given a predictor, it prints `chrom pos id probability` for the variants, in input order.

    Examples:
      # Train, and see how well it does
      funtools csp predict demo/csp/states --model csp.h5 --variants demo/csp/catalog.tsv \\
          --trait cholesterol --bfile demo/gwas/panel -o predictor.h5
      funtools export predictor.h5 --table accuracy
      # Score new variants
      funtools csp predict demo/csp/states --model predictor.h5 --variants demo/variants.vcf
    """
    from funtools.checkpoint import checkpoint_beside
    from funtools.csp.model import KIND, PREDICTOR_KIND
    from funtools.csp.predict import Training
    from funtools.io.files import require_format
    from funtools.io.store import open_store
    from funtools.io.tsv import write_tsv

    form = require_format(output, "text", "h5")
    with open_store(model, KIND, PREDICTOR_KIND) as store:
        trained = store.kind == PREDICTOR_KIND
    if trained:
        _score(study, model, output)
    elif form == "text":
        write_tsv(output, Training(*study.load(model), study.seed).evaluate(repeats)[0])
    else:
        with checkpoint_beside(output or "") as checkpoint:
            predictor = Training(*study.load(model), study.seed).predictor(repeats, checkpoint)
            predictor.save(output or "", study.inputs(model))
        aupr, base_rate = (predictor.accuracy[name].mean() for name in ("aupr", "base_rate"))
        note(f"{len(predictor.traits):,} trait(s): mean AUPR {aupr:.3g}, at a base rate of {base_rate:.3g}")


def _score(study: csp.StudyOptions, model: str, output: str | None) -> None:
    from funtools.csp.predictor import load_predictor
    from funtools.io.results import write_tables
    from funtools.io.variants import read_variants

    if study.bfile or study.null or study.annotations:
        raise UsageError(
            f"{model} is trained already; leave out --bfile, --null and --annotation to score "
            "with it, or give the model from `csp fit`"
        )
    predictor = load_predictor(model).only(study.traits or ())
    variants = read_variants(study.variants, study.chain)
    states = predictor.patterns.open_states(study.states, study.bin_size, study.names)
    write_tables(output, "csp-variants", {"variants": predictor.score(states, variants)}, study.inputs(model))
