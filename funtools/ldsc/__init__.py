"""Stratified LD score regression with probabilistic annotations."""
