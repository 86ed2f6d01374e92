# Snakemake reads this unasked.
rerun-incomplete: true
show-failed-logs: true
