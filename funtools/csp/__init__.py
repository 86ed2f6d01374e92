"""Cell-type-specificity patterns (Zhang 2017): recurring partitions of epigenomes, and their use in GWAS."""
