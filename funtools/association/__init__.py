"""Relating the patterns of a stacked model to genotypes, expression and disease."""
