from funtools.arrays import Array, Floats32, Ints

GROUP: int

def select_samples(packed: Array, samples: Ints) -> Array: ...

class Weights:
    """Annotations x SNPs, held sparsely."""

    def __init__(self, dense: Floats32) -> None: ...

class Genotypes:
    snps: Array
    """Per SNP: `copies` of the minor allele, `missing` calls, and a `scale` that is 0 if it does not vary."""

    def __init__(self, packed: Array, samples: int) -> None: ...
    def r2(self, rows: Ints, start: int, stop: int) -> Floats32:
        """SNPs `start` to `stop` x up to GROUP `rows`."""

    def ld_scores(self, rows: Ints, other: Genotypes, weights: Weights, first: Ints, last: Ints) -> Floats32:
        """Annotations x rows: weighted, unbiased r^2, summed over the SNPs `first` to `last` of `other`."""
