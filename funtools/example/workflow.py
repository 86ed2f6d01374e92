from pathlib import Path

import numpy as np

from funtools.io.outputs import open_output

_CONFIG = """\
# The three studies on the simulated data, for the Snakemake workflow of funtools. With the extra
# `workflow` installed, run this here:
#
#   workflow=$(python -c 'import sysconfig; print(sysconfig.get_path("data"))')/share/funtools/workflow
#   snakemake -s "$workflow/Snakefile" --configfile study.yaml --cores 2
#
# In the source of funtools it is workflow/. A step's keys are the options of its command.

funlda:
  samples: tissues.tsv
  train: {classes: 5}
  variants: {variants: variants.vcf}
  jaccard:
  eqtl: {eqtls: enrich/eqtls}
  auc: {file: enrich/assay.tsv, label: label, score: good}
  ld: {bfile: gwas/panel}
  tissues:
    sumstats: [gwas/bilirubin.tsv, gwas/cholesterol.tsv, gwas/platelets.tsv, gwas/pulse.tsv]
  correlate:
  hub: {genome: hg19}  # the simulated genome has no browser of its own

csp:
  states: csp/states
  enrich: {variants: csp/catalog.tsv, bfile: gwas/panel}
  predict: {variants: csp/catalog.tsv, bfile: gwas/panel}
  prioritize: {credible-set: csp/credible.tsv, trait: cholesterol}
  power: {bfile: gwas/panel}

stack-hmm:
  counts: study/counts  # from reads, give `samples: SHEET` instead
  train: {states: 3-5}
  select: {bfile: study/genotypes}
  gqtl: {bfile: study/genotypes}
  motif: {motifs: study/motifs.jaspar, genome: study/genome.fa}
  associate: {matrix: study/expression.bed, motifs: true}
  status: {status: study/status.tsv, covariates: study/covariates.tsv}
"""


def write(directory: Path, rng: np.random.Generator) -> None:
    """study.yaml: a config for the Snakemake workflow, which says how to run it."""
    with open_output(directory / "study.yaml") as out:
        out.write(_CONFIG.encode())
