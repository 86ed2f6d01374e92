"""Enrichment and validation analyses of scores and segmentations."""
