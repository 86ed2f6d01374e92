"""Global-pattern QTLs: variants that go with a state's emissions across individuals."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from funtools.arrays import Columns, Floats, Ints, distinct, select_rows
from funtools.association.genotypes import Genotypes
from funtools.association.patterns import Phenotypes, join, phenotype_columns, shuffles, singleton_states
from funtools.association.ranks import mann_whitney_log_p
from funtools.association.scan import Hits, scan
from funtools.errors import DataError
from funtools.hmm.model import Model
from funtools.io.covariates import Covariates
from funtools.io.plink import Panel
from funtools.io.tsv import text_column
from funtools.io.variants import Variants
from funtools.stats import p_column

GENOME_WIDE_P = 5e-8
SCAN_PERMUTATIONS, REPLICATION_PERMUTATIONS = 3, 199


@dataclass(frozen=True)
class Study:
    """Genotypes and covariates, to be tested against one model or several."""

    genotypes: Genotypes
    covariates: Covariates | None = None
    pcs: int | None = None
    maf: float = 0.05
    max_missing: float = 0.5
    seed: int = 0
    _components: dict[bytes, Floats] = field(default_factory=dict, init=False, repr=False)

    def phenotypes(self, model: Model) -> tuple[list[Phenotypes], Columns]:
        """Each mark's, with the principal components among its covariates; and a table of those."""
        panel = self.genotypes.panel
        marks = join(model, panel.samples, panel.name, self.covariates)
        columns = np.unique(np.concatenate([each.columns for each in marks]))
        if (key := columns.tobytes()) not in self._components:
            self._components[key] = self.genotypes.components(columns, self.pcs, self.maf)
        components = self._components[key]
        table = {"sample": text_column(panel.samples)[columns]}
        table |= {f"PC{number}": values for number, values in enumerate(components.T, 1)}
        return [each.with_covariates(components[columns.searchsorted(each.columns)]) for each in marks], table

    def scan(
        self, marks: Sequence[Phenotypes], rows: Ints, max_p: float, permutations: int = 0
    ) -> tuple[Hits, int]:
        """Phenotypes are numbered by permutation (0 is none), then mark, then state."""
        orders = shuffles(marks, permutations, np.random.default_rng(self.seed))
        # Marks with the same individuals and covariates share a pass over the genotypes.
        passes: dict[tuple[bytes, bytes], list[int]] = {}
        for number, each in enumerate(marks):
            passes.setdefault((each.columns.tobytes(), each.covariates.tobytes()), []).append(number)
        numbering = np.arange((permutations + 1) * len(marks) * len(marks[0].values))
        found, tested = [], 0
        for members in passes.values():
            first, values = marks[members[0]], np.vstack([marks[number].values for number in members])
            model = first.linear_model(np.vstack([values, *(values[:, o] for o in orders[members[0]])]))
            hits, count = scan(
                self.genotypes.people(first.columns), model, max_p, rows, self.maf, self.max_missing
            )
            numbers = numbering.reshape(permutations + 1, len(marks), -1)[:, members].ravel()
            found.append(replace(hits, phenotypes=numbers[hits.phenotypes]))
            tested = max(tested, count)
        if not tested:
            raise DataError(
                f"{self.genotypes.panel.name} has no variant to test with a minor allele frequency above "
                f"{self.maf:g} in the model's individuals; lower --maf, or raise --max-missing"
            )
        hits = Hits.joined(found)
        return hits if len(found) == 1 else hits[np.lexsort((hits.phenotypes, hits.rows))], tested


@dataclass(frozen=True)
class Gqtls:
    hits: Hits
    marks: list[Phenotypes]
    tables: dict[str, Columns]
    """`summary` and `components`, and `states` after a scan."""

    def hit_table(self, model: Model, panel: Panel) -> Columns:
        """`chrom pos id state mark beta se p`, and so on."""
        hits = self.hits
        rows, places = np.unique(hits.rows, return_inverse=True)
        markers = panel.markers_at(rows)
        variants = select_rows(markers.variants(panel.name).columns(), places)
        names, flags = phenotype_columns(model, self.marks, hits.phenotypes)
        alleles = text_column(markers.alleles)
        return {
            **variants,
            **names,
            "beta": hits.beta,
            "se": hits.se,
            "p": p_column(hits.log_p),
            "allele": alleles[markers.a1[places]],
            "other_allele": alleles[markers.a2[places]],
            "frequency": hits.frequency,
            "n": hits.people,
            **flags,
        }


def find_gqtls(
    model: Model, study: Study, max_p: float | None = None, permutations: int = SCAN_PERMUTATIONS
) -> Gqtls:
    """Every common variant against each state and mark. Default `max_p`: 5e-8 / (marks x states)."""
    marks, components = study.phenotypes(model)
    count = len(marks) * model.states
    threshold = max_p or GENOME_WIDE_P / count
    hits, tested = study.scan(marks, study.genotypes.rows, threshold, permutations)
    rounds, states = hits.phenotypes // count, hits.phenotypes % model.states
    singleton = singleton_states(model)

    def count_variants(groups: Ints, size: int) -> tuple[Ints, Floats]:
        """The variants of each group of states: real, and the mean under permutation."""
        cells, rows = (permutations + 1) * size, len(study.genotypes.panel)
        pairs = distinct((rounds * size + groups) * rows + hits.rows)
        counts = np.bincount(pairs // rows, minlength=cells).reshape(-1, size)
        return counts[0], counts[1:].mean(axis=0) if permutations else np.full(size, np.nan)

    overall, by_state = count_variants(0 * states, 1), count_variants(states, model.states)
    plain = [counts[:1] for counts in count_variants(singleton[states].astype(int), 2)]
    summary: Columns = {
        "gqtls": overall[0],
        "permuted": overall[1],
        "nonsingleton_gqtls": plain[0],
        "nonsingleton_permuted": plain[1],
        **_one_row(singleton_states=singleton.sum(), variants=tested, individuals=len(components["sample"])),
        **_one_row(pcs=len(components) - 1, permutations=permutations, threshold=threshold),
    }
    state_table: Columns = {
        "state": np.arange(1, model.states + 1),
        "singleton": singleton.astype(np.int8),
        "gqtls": by_state[0],
        "permuted": by_state[1],
    }
    tables = {"summary": summary, "states": state_table, "components": components}
    return Gqtls(hits[np.flatnonzero(rounds == 0)], marks, tables)


def replicate(
    model: Model, study: Study, variants: Variants, permutations: int = REPLICATION_PERMUTATIONS
) -> Gqtls:
    """Another cohort's hits against this one's non-singleton states: are the p-values below uniform?"""
    rows = study.genotypes.find(variants)
    marks, components = study.phenotypes(model)
    plain = ~singleton_states(model)
    marks = [replace(each, values=each.values * plain[:, None]) for each in marks]
    hits, tested = study.scan(marks, rows, 1)
    if not (count := len(hits.rows)):
        raise DataError("every state of the model is a singleton or does not vary; use another model")
    both = np.concatenate([np.exp(hits.log_p), (np.arange(count) + 0.5) / count])
    log_p = mann_whitney_log_p(both[None], np.arange(2 * count) < count)

    # Linked variants and like states make those p-values dependent, which permutation allows for.
    explained = np.zeros(permutations + 1)
    orders = shuffles(marks, permutations, np.random.default_rng(study.seed))
    for each, own_orders in zip(marks, orders, strict=True):
        panel = study.genotypes.people(each.columns)
        for block in panel.blocks(distinct(hits.rows)):
            dosages = panel.dosages(block)
            for number, order in enumerate([slice(None), *own_orders]):
                explained[number] += np.nansum(each.linear_model(each.values[:, order]).fit(dosages).r ** 2)
    summary = {
        **_one_row(
            variants=tested,
            states=len(np.unique(hits.phenotypes % model.states)),
            tests=count,
            mean_p=both[:count].mean(),
        ),
        "p": p_column(log_p),
        **_one_row(permutation_p=(explained >= explained[0]).mean() if permutations else np.nan),
    }
    return Gqtls(hits, marks, {"summary": summary, "components": components})


def _one_row(**values: float) -> Columns:
    return {name: np.array([value]) for name, value in values.items()}
