# FUN-LDA on all 127 Roadmap epigenomes, from their imputed signal (hg19). Copy this file and roadmap.tsv to a
# directory of your own, and download the 635 tracks there:
#
#   url=https://egg2.wustl.edu/roadmap/data/byFileType/signal
#   tail -n +2 roadmap.tsv | cut -f3 | xargs -I{} curl -f --create-dirs -o {} "$url/{}"
#
# The lines that are commented out need further data, which you supply.

funlda:
  samples: roadmap.tsv
  train:
    classes: 9
    positions: 4000  # of each epigenome: 508,000 in all
    # The paper draws them from common variants. Without a list, they come from the whole genome.
    # variants: common_snps.vcf.gz
  jaccard:
  hub:

  # variants: {variants: my_variants.vcf}
  # eqtl: {eqtls: GTEx_Analysis_v8_eQTL, chain: hg38ToHg19.over.chain.gz}
  # auc: {file: mpra.tsv, label: label}
  # ld: {bfile: 1000G.EUR.QC.@, snps: w_hm3.snplist}
  # tissues: {sumstats: [ra.sumstats.gz, ldl.sumstats.gz], baseline: baseline., weights: weights.hm3_noMHC.}
  # correlate:
