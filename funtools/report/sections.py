"""Telling what each file holds, and reading it into a section."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from funtools import plugins
from funtools.arrays import Columns
from funtools.errors import DataError, UsageError
from funtools.hmm.model import parameter_tables, read_model, track_columns
from funtools.io.dialect import is_number
from funtools.io.files import StrPath, display_name
from funtools.io.inputs import input_format, save_if_piped
from funtools.io.prefixes import split_name
from funtools.io.store import open_store
from funtools.io.table import TextTable
from funtools.io.tracks import open_signal
from funtools.io.tsv import text_column
from funtools.io.variants import Variants
from funtools.report import genome, locus, tracks
from funtools.report.charts import VIEWS, Chart, Section, View
from funtools.report.results import Result, StoredResult, TablesResult, TextResult, unknown_result

plugins.load_all("funtools.report.views")

# By kind: the title, and the main table.
KINDS = {
    "features": ("FUN-LDA features", "tracks"),
    "funlda-model": ("FUN-LDA model", "classes"),
    "scores": ("Scores along the genome", "tracks"),
    "variant-scores": ("Scores at variants", "scores"),
    "table-scores": ("Scores of a feature table", "scores"),
    "eqtl-enrichment": ("eQTL enrichment", "best"),
    "jaccard": ("Sharing between tissues", "jaccard"),
    "accuracy": ("Accuracy on validated variants", "accuracy"),
    "overlap-enrichment": ("Enrichment of states in annotations", "overlaps"),
    "motif-enrichment": ("Motif enrichment", "motifs"),
    "gene-enrichment": ("Gene set enrichment", "gene_sets"),
    "ld-scores": ("LD scores", "annotations"),
    "sumstats": ("GWAS summary statistics", "sumstats"),
    "heritability": ("Heritability", "results"),
    "trait-correlations": ("Correlations between traits", "results"),
    "csp": ("Cell-type-specificity patterns", "patterns"),
    "csp-enrichment": ("Enrichment of traits in patterns", "enrichment"),
    "csp-predictor": ("Prediction of trait variants", "accuracy"),
    "csp-variants": ("Variants and their patterns or priors", "variants"),
    "csp-power": ("Power with functional priors", "power"),
    "counts": ("Read counts", "tracks"),
    "calls": ("Present and absent calls", "tracks"),
    "hmm": ("Hidden Markov model", "emissions"),
    "segmentation": ("Segmentation", "states"),
    "posteriors": ("Posteriors of states", "tracks"),
    "gqtl": ("Variants that go with states (gQTLs)", "hits"),
    "gqtl-replication": ("Replication of gQTLs", "hits"),
    "association": ("Features that go with states", "associations"),
    "status-association": ("Cases against controls", "associations"),
    "hmm-selection": ("Choice of the number of states", "models"),
    "hmm-comparison": ("Comparison of two models", "matches"),
    "hmm-subset": ("Segmentation from fewer tracks", "states"),
}


def read_sections(
    paths: Sequence[StrPath],
    region: str | None = None,
    variants: Variants | None = None,
    tissues: Sequence[str] = (),
) -> list[Section]:
    """A section for each file, and a locus view of those that lie along the genome. Nothing is drawn yet.

    The locus is `region`, or else an active one, at one of `variants` if there are any. `tissues` keeps only
    their tracks.
    """
    wanted = locus.Wanted(region, variants, tissues)
    sections: list[Section] = []
    found: list[tracks.Tracks] = []
    with ExitStack() as stack:
        for name, given in map(split_name, dict.fromkeys(os.fspath(each) for each in paths)):
            section, along = _read(save_if_piped(given, stack), name, wanted, stack)
            sections += [replace(section, source=display_name(given))] if section else []
            found += [replace(along, name=display_name(given))] if along else []
        if not found and (region or variants is not None or tissues):
            raise UsageError(
                "--region, --variants and --tissue are for the locus view; give tracks, features "
                "or scores too"
            )
        found = tracks.pool_states(found)
        return [*sections, *genome.plain_sections(found), *locus.locus_sections(found, wanted)]


def tables_section(kind: str, tables: Mapping[str, Columns], name: str = "result") -> Section:
    """The section for a result in memory, such as the tables that `eqtl_enrichment` returns."""
    if kind not in KINDS:
        raise UsageError(f"there is no kind {kind!r}; choose from {', '.join(KINDS)}")
    return _section(TablesResult(name, kind, tables), {"kind": kind})


def _read(
    path: str, name: str | None, wanted: locus.Wanted, stack: ExitStack
) -> tuple[Section | None, tracks.Tracks | None]:
    form = input_format(path)
    if form == "h5":
        store = stack.enter_context(open_store(path))
        if store.kind not in KINDS:
            raise DataError(
                f"{path} is of kind {store.kind}, which is no result; give a finished run's output"
            )
        stored, binned = StoredResult(store), tracks.stored_tracks(store) if "bins" in store.arrays else None
        return _section(stored, stored.facts, list(genome.overview([binned])) if binned else []), binned
    if form == "bigwig":
        return None, tracks.signal_tracks(open_signal(path), path, name, "bigWig")
    with TextTable(path) as text:
        if tracks.has_intervals(text):
            return None, tracks.text_tracks(text, path, name, wanted.overlaps)
        return _text_section(text, path), None


def _charts(view: View, result: Result) -> list[Chart]:
    # A result may hold NaN and infinity anywhere, and figures show them as gaps.
    with np.errstate(all="ignore"):
        return [] if result.is_empty(view.table) else list(view.read(result))


def _section(result: Result, facts: Mapping[str, str], further: Sequence[Chart] = ()) -> Section:
    views = [each for each in VIEWS if result.kind in each.kinds and result.has(each.table, each.columns)]
    charts = [chart for each in views for chart in _charts(each, result)]
    title, main = KINDS[result.kind]
    present = [table for table in (main, *(each.table for each in views)) if result.header(table)]
    if not present:
        raise DataError(f"{result.name} lacks the table {main!r} of its kind, {result.kind}; write it again")
    return Section(title, result.name, [*charts, *further], result.head(present[0]), facts)


def _text_section(text: TextTable, path: str) -> Section:
    first = text.first_row
    if len(first) > 2 and first[0].isdecimal() and first[1].isdecimal() and first[2].isalpha():
        return _model_section(path)
    text.read_header(may_be_empty=True)
    result = TextResult(text)

    def fits(each: View) -> bool:
        if not (each.as_text and result.has("", each.columns)):
            return False
        others = result.other_places("", each.columns)
        cells = [cell for place in others for cell in text.first_row[place : place + 1]]
        return not each.wide or (bool(others) and all(is_number(x) or x in ("NA", "", "inf") for x in cells))

    best = max(filter(fits, VIEWS), key=lambda each: (len(each.columns.split()), not each.wide), default=None)
    if best is None:
        raise unknown_result(text.name, first)
    result.kind, result.table = best.kinds[0], best.table
    charts = _charts(best, result)
    facts = {"kind": f"text, with the columns of the table {best.table} of kind {result.kind}"}
    return Section(KINDS[result.kind][0], text.name, charts, result.head(best.table), facts)


def _model_section(path: str) -> Section:
    model = read_model(path)
    described = {name: text_column(values) for name, values in track_columns(model.tracks).items()}
    facts = {
        "kind": "ChromHMM model",
        "states": str(model.states),
        "log_likelihood": str(model.log_likelihood),
    }
    return _section(TablesResult(path, "hmm", {**parameter_tables(model), "tracks": described}), facts)
