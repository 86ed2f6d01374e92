"""ChromHMM's files, for counts, calls, models, segmentations and posteriors."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from funtools.arrays import Array
from funtools.errors import DataError
from funtools.feedback import note, progress
from funtools.hmm.cohort import Cohort, Column, stored_cohort, whole_windows
from funtools.hmm.layout import Layout
from funtools.hmm.model import parameter_tables, stored_models
from funtools.io.binned import BinnedTracks
from funtools.io.chromhmm_model import ModelText, write_model_text
from funtools.io.outputs import open_output
from funtools.io.segmentout import posterior_lines, posterior_samples, write_browser_bed, write_segments
from funtools.io.store import Store
from funtools.io.tsv import format_header, format_rows
from funtools.parallel import thread_map

_ROWS = 4000  # Transposing rows whose length is a power of two thrashes the cache.


def export(store: Store, directory: Path) -> None:
    if store.kind not in _WRITERS:
        raise DataError(f"{store.name} is of kind {store.kind}; ChromHMM has files for {', '.join(_WRITERS)}")
    directory.mkdir(parents=True, exist_ok=True)
    _WRITERS[store.kind](store, directory)


def _file_name(*parts: object) -> str:
    """Users' names as part of one visible file's name."""
    return re.sub(r"^\.|[%/\\\x00-\x1f]", lambda found: f"%{ord(found[0]):02X}", "_".join(map(str, parts)))


def _matrices(store: Store, directory: Path) -> None:
    cohort = stored_cohort(store)
    if any(column.role == "peaks" for column in cohort.columns):
        raise DataError(f"{store.name} has peaks, which ChromHMM would take for counts; binarize it first")
    layout = Layout.of(cohort)
    names, sequences = [track.name for track in layout.tracks], layout.sequences
    for sample, chrom in progress(sequences, "writing", len(sequences)):
        columns = layout.samples[sample]
        write = partial(_write_matrix, directory, cohort, sample, chrom)
        write("binary" if store.kind == "calls" else "signal", names, columns)
        controls = [column.control if column else None for column in columns]
        if any(controls):
            shared = len(set(controls)) == 1
            write("controlsignal", ["Control"] if shared else names, controls[:1] if shared else controls)
    if cohort.grid.bin_size != 200:
        note(f"ChromHMM's files do not record the bin size; give it -b {cohort.grid.bin_size}")


def _write_matrix(
    directory: Path,
    cohort: Cohort,
    cell: str,
    chrom: str,
    suffix: str,
    names: list[str],
    columns: Sequence[Column | None],
) -> None:
    def lines(tracks: list[Array]) -> bytes:
        values = np.array(tracks)
        if suffix == "binary":
            return _digit_lines(values)
        if (values < 0).any():
            raise DataError(
                f"{cell} has negative signal on {chrom}, which ChromHMM cannot take; correct it first"
            )
        return format_rows(list(np.nan_to_num(values, nan=-1 if suffix == "signal" else 0)), ".9g")

    def blocks() -> Iterator[list[Array]]:
        """A window at a time, since one of thousands of tracks takes hundreds of megabytes."""
        for window in whole_windows(cohort.grid, [chrom]):
            tracks = [cohort.read(column, window) for column in columns]
            for first in range(0, window.stop - window.start, _ROWS):
                yield [track[first : first + _ROWS] for track in tracks]

    with open_output(directory / _file_name(cell, chrom, f"{suffix}.txt.gz")) as out:
        out.write(format_header([cell, chrom]) + format_header(names))
        out.writelines(thread_map(lines, blocks()))


def _digit_lines(values: Array) -> bytes:
    """Each call and the byte after it are written as one 16-bit number."""
    text = values.T.astype("<u2", order="C")
    text += np.frombuffer(b"0\t" * (len(values) - 1) + b"0\n", "<u2")
    return text.tobytes()


def _models(store: Store, directory: Path) -> None:
    corners = {"emissions": "State (Emission order)", "transitions": "State (from\\to) (Emission order)"}
    for model in stored_models(store):
        parameters = model.start, model.transitions, model.emissions
        text = ModelText(model.names, *parameters, model.log_likelihood, model.iterations)
        write_model_text(directory / f"model_{model.states}.txt", text)
        for name, corner in corners.items():
            table = parameter_tables(model)[name]
            with open_output(directory / f"{name}_{model.states}.txt") as out:
                out.write(format_header([corner, *list(table)[1:]]) + format_rows([*table.values()], ".17g"))


def _segmentations(store: Store, directory: Path) -> None:
    states = store.attribute("states")
    for row, sample in enumerate(store.table("tracks")["name"]):
        write_segments(directory / _file_name(sample, states, "segments.bed"), store, [row])
        write_browser_bed(directory / _file_name(sample, states, "dense.bed"), store, [row])


def _posteriors(store: Store, directory: Path) -> None:
    tracks, folder = BinnedTracks.open(store), directory / "POSTERIOR"
    folder.mkdir(exist_ok=True)
    for sample, rows in posterior_samples(store).items():
        for chrom in dict.fromkeys(window.chrom for window in tracks.stored_windows(rows[:1])):
            with open_output(folder / _file_name(sample, len(rows), chrom, "posterior.txt.gz")) as out:
                out.write(
                    format_header([sample, chrom]) + format_header([f"E{k + 1}" for k in range(len(rows))])
                )
                for window in whole_windows(tracks.grid, [chrom]):
                    out.writelines(posterior_lines(tracks, rows, window))


_WRITERS = {
    "counts": _matrices,
    "calls": _matrices,
    "hmm": _models,
    "segmentation": _segmentations,
    "posteriors": _posteriors,
}
