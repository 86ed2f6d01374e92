"""Plain twins of the genotype kernel, and small random panels."""

import bed_reader
import numpy as np


def random_dosages(rng, markers, people, missing=0.0):
    """Markers x people, with LD between neighbours and frequencies from rare to near fixed."""
    latent = rng.normal(size=(markers, 2, people))
    for row in range(1, markers):
        latent[row] = 0.97 * latent[row - 1] + 0.24 * latent[row]
    dosages = (latent > rng.choice([-2, -0.5, 0, 0, 0.5, 2], (markers, 1, 1))).sum(axis=1).astype(float)
    # Half of the markers are complete, so that every pairing of complete and incomplete occurs.
    dosages[rng.random(dosages.shape) < missing * (np.arange(markers)[:, None] // 100 % 2)] = np.nan
    return dosages


def write_panel(prefix, dosages, positions=None, chrom="1", **properties):
    markers, people = dosages.shape
    positions = 1000 * np.arange(1, markers + 1) if positions is None else positions
    defaults = {
        "iid": [f"p{number}" for number in range(people)],
        "sid": [f"rs{chrom}0{number}" for number in range(markers)],
        "chromosome": [chrom] * markers,
        "bp_position": positions,
        "allele_1": ["A"] * markers,
        "allele_2": ["G"] * markers,
    }
    bed_reader.to_bed(f"{prefix}.bed", dosages.T.copy(), defaults | properties, num_threads=1)
    return prefix


def r2(dosages):
    called = ~np.isnan(dosages)
    means = np.nansum(dosages, axis=1, keepdims=True) / called.sum(axis=1, keepdims=True).clip(min=1)
    centred = np.where(called, dosages - means, 0)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(min=1e-12)
    return (unit @ unit.T) ** 2
