import gzip

import numpy as np
import pytest

from funtools import parallel
from funtools.bins import Grid
from funtools.csp.fit import count_states
from funtools.errors import DataError
from funtools.genome import Genome
from funtools.io import state_tracks, table
from funtools.io.binned import BinnedTracks
from funtools.io.state_parts import NO_STATE
from funtools.io.states import open_states
from funtools.io.store import create_store

NAMES, CHROMS, BINS = ["E001", "liver", "Müller"], ["chr2", "chr10"], 150
MNEMONICS = [f"{number}_A_rather_long_name_{number % 5}" for number in range(1, 13)]
ROWS = np.repeat(np.random.default_rng(0).integers(12, size=(100, 3)), 3, 0)
ROWS[:, 1] = np.roll(ROWS[:, 1], 1)
PLACES = [(chrom, 200 * at, 200 * at + 200) for chrom in CHROMS for at in range(BINS)]
SITES = np.array([(code << 32) + 200 * at + 199 for code in range(2) for at in range(BINS)])


def write(path, rows, separator="\t", newline="\n"):
    text = "".join(separator.join(map(str, row)) + newline for row in rows).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def table_rows(columns=(0, 1, 2), label=lambda state: state + 1):
    return [[*place, *map(label, row[list(columns)])] for place, row in zip(PLACES, ROWS, strict=True)]


def segments(column, label):
    rows = []
    for (chrom, start, end), state in zip(PLACES, ROWS[:, column], strict=True):
        if rows and (rows[-1][0], rows[-1][3]) == (chrom, label(state)):
            rows[-1][2] = end
        else:
            rows.append([chrom, start, end, label(state)])
    return rows


def as_table(folder):
    return write(folder / "t.tsv.gz", [["#chrom", "start", "end", *NAMES], *table_rows()])


def as_shuffled_spreadsheet(folder):
    rows = [
        table_rows(label=MNEMONICS.__getitem__)[at] for at in np.random.default_rng(0).permutation(len(ROWS))
    ]
    return write(folder / "t.csv", [["\ufeffChrom", "Start", "End", *NAMES], *rows], ",", "\r\n")


def as_r_table(folder):
    rows = [
        [f'"{number}"', *row] for number, row in enumerate(table_rows(label=lambda state: state + 1.0), 1)
    ]
    return write(folder / "t.txt", [["chrom", "start", "end", *NAMES], *rows], " ")


def as_tables_by_chromosome(folder):
    write(folder / "b.tsv", [["chrom", "start", "end", *NAMES[::-1]], *table_rows((2, 1, 0))[:BINS]])
    write(folder / "a.tsv", [["chrom", "start", "end", *NAMES], *table_rows()[BINS:]])
    return folder


def as_table_with_moved_columns(folder):
    rows = [["chrom", "start", "end", *NAMES], *table_rows()]
    return write(folder / "t.tsv", [[row[3], row[2], row[0], *row[4:], row[1]] for row in rows])


def as_ideas(folder):
    rows = [[number, *row, 77] for number, row in enumerate(table_rows(label=int))]
    return write(folder / "run.state", [["#ID", "CHR", "POSst", "POSed", *NAMES, "PosClass"], *rows], " ")


def as_beds(folder):
    dense = [[*row, 0, ".", *row[1:3], "0,0,255"] for row in segments(1, lambda state: state + 1)]
    return [
        write(folder / "E001_15_coreMarks_mnemonics.bed.gz", segments(0, MNEMONICS.__getitem__)),
        write(folder / "liver_12_dense.bed", [['track name="liver"'], *dense]),
        write(
            folder / "Müller.bed",
            [[row[0][3:], *row[1:]] for row in segments(2, lambda s: f"E{s + 1}")][::-1],
        ),
    ]


def as_statebyline(folder):
    return [
        write(folder / f"{i}_{chrom}_statebyline.txt", [[name, chrom], ["MaxState E"], *(part[:, [i]] + 1)])
        for i, name in enumerate(NAMES)
        for chrom, part in zip(CHROMS, np.split(ROWS, 2), strict=True)
    ]


def as_hdf5(folder):
    grid = Grid(Genome(dict.fromkeys(CHROMS, 200 * BINS)), 200)
    with create_store(folder / "s.h5", "segmentation") as store:
        tracks = BinnedTracks.create(store, grid, 3, np.uint8, 0)
        for window, part in zip(grid.windows(), np.split(ROWS, 2), strict=True):
            for track in range(3):
                tracks.write(track, window, tracks.pack(part[:, track] + 1))
        store.write_table("tracks", {"name": NAMES})
        store.write_table("states", {"name": [f"E{number}" for number in range(1, 13)]})
    return folder / "s.h5"


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("form", [value for name, value in list(globals().items()) if name.startswith("as_")])
def test_every_form_gives_the_same_rows(tmp_path, monkeypatch, form, threads):
    monkeypatch.setattr(table, "BLOCK_CHARS", 100)
    monkeypatch.setattr(state_tracks, "_BLOCK_CELLS", 50)
    parallel.set_threads(threads)
    states = open_states(form(tmp_path))
    assert (states.epigenomes, list(states.genome), states.bin_size) == (NAMES, CHROMS, 200)
    assert states.rows_at(SITES[::-1]).tolist() == ROWS[::-1].tolist()
    assert states.position_count == len(ROWS)
    assert count_states(states).tolist() == np.bincount(ROWS.ravel()).tolist()
    assert states.draw_sites(1000, np.random.default_rng(0)).tolist() == (SITES - 199).tolist()


def test_an_epilogos_matrix_takes_names_from_a_file_or_a_model(tmp_path):
    matrix = write(tmp_path / "m.txt", table_rows())
    states = open_states(matrix)
    assert states.epigenomes == ["epigenome1", "epigenome2", "epigenome3"]
    assert states.aligned(NAMES, states.labels, "m.h5").rows_at(SITES).tolist() == ROWS.tolist()
    names = write(tmp_path / "n.txt", [["T cell"], ["B cell"], ["liver"]])
    assert open_states(matrix, names=names).epigenomes == ["T cell", "B cell", "liver"]
    with pytest.raises(DataError, match="list each once"):
        open_states(matrix, names=write(names, [["a"], ["b"]]))


def test_epigenomes_and_states_are_matched_to_a_model_by_name(tmp_path):
    states = open_states(as_table(tmp_path))
    found = states.aligned(["Müller", "E001"], ["0_Other", *MNEMONICS], "m.h5")
    assert found.rows_at(SITES).tolist() == (ROWS[:, [2, 0]] + 1).tolist()
    with pytest.raises(DataError, match="needs heart"):
        states.aligned(["E001", "heart"], MNEMONICS, "m.h5")
    with pytest.raises(DataError, match="has the state 12"):
        states.aligned(NAMES, MNEMONICS[:-1], "m.h5")


def test_positions_that_some_epigenome_lacks_are_left_out(tmp_path, caplog):
    caplog.set_level("INFO", "funtools")
    write(tmp_path / "a.bed", [["chr1", 0, 400, "E1"], ["chr1", 600, 1050, "E2"], ["chrY", 0, 200, "E1"]])
    write(tmp_path / "b.bed", [["chr1", 200, 1050, "E3"]])
    states = open_states(tmp_path)
    assert states.draw_sites(9, np.random.default_rng(0)).tolist() == [200, 600, 800, 1000]
    assert states.rows_at(np.array([1049, 1050, 400, -1])).tolist() == [[1, 2], *[[NO_STATE] * 2] * 3]
    assert "leaving out 3 position(s)" in caplog.text
    rows = [
        ["chrom", "start", "end", "a", "b"],
        [1, 0, 200, 1, "NA"],
        [1, 200, 800, 1, 2],
        [1, 800, 1000, "", 2],
    ]
    assert open_states(write(tmp_path / "t.csv", rows, ",")).position_count == 3


def test_a_thousand_epigenomes_and_a_hundred_states(tmp_path):
    rows = np.random.default_rng(0).integers(100, size=(40, 1000))
    states = open_states(write(tmp_path / "m.txt", [[*PLACES[j], *row + 1] for j, row in enumerate(rows)]))
    assert (states.rows_at(SITES[:40]) == rows).all()


HEADER = "chrom start end a b\n"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([HEADER + "1 0 200 1 2\n1 200 400 1\n"], "line 3"),
        ([HEADER + "1 0 200 1 2\n1 200 400 1 oops\n"], "line 3: the state 'oops'"),
        ([HEADER + "1 0 200 0.25 2\n"], "line 2: '0.25' is not a state"),
        ([HEADER + "1 0 200 1 2\n1 200 400 1 2\n1 200 400 1 2\n"], "line 4: 1:201 is in another row"),
        ([HEADER + "1 0 200 1 2\n", "chrom start end a c\n2 0 200 1 2\n"], "has b, c"),
        ([HEADER + "1 0 200 1 2\n1 200 400 1 2\nTotal 200 600 2 4\n"], "line 4.*row of totals"),
        (["1,0,200,1,2\n1,200,400,1,2\nGrand total:,200,600,2,4\n"], "line 3.*row of totals"),
        (["1 0 200 1\n1 200 400 2\nSum 200 600 3\n"] * 2, "line 3.*row of totals"),
        (["chrom start end a a\n1 0 200 1 2\n"], "named 'a'"),
        (["chrom pos a b c\n1 1 200 1 2\n"], "chrom, start and end"),
        ([HEADER + "".join(f"1 {n} {n + 1} {n} 1\n" for n in range(300))], "over 250 states"),
        ([HEADER + "1 0 200 1 2\n", "1 0 200 E1\n"], "give one form"),
        (["1 0 200 E1\n", HEADER + "1 0 200 1 2\n"], "give one form"),
        (["1 0 200" + " 1" * 4097], "over 4,096 epigenomes"),
        (["1 0 200 E1\n"], "holds one epigenome"),
        (["1 0 200 7_Enh\n", "1 0 200 7_EnhG1\n"], "one model"),
        (["1 0 200 E1\n", "2 0 200 E1\n"], "no position has a state in every"),
        (["a\tchr1\nMaxState E\n1\n"] * 2, "both hold chr1 of a"),
        (["a\tchr1\nE1\tE2\n0.5\t0.5\n"], "MaxState"),
    ],
)
def test_faults_are_named(tmp_path, files, message):
    for number, text in enumerate(files):
        (tmp_path / f"f{number}.txt").write_text(text)
    with pytest.raises(DataError, match=message):
        assert open_states(tmp_path).position_count


def test_real_statebyline_files_equal_their_matrix(real_data):
    states = open_states(sorted((real_data / "states/epimap").glob("*statebyline*")))
    stored = np.load(real_data / "states/epimap/female342_chr1_18state.npz")
    expected = stored["states"][[stored["sample"].tolist().index(name) for name in states.epigenomes]].T
    assert states.build.build == "hg19"
    assert (states.rows_at(200 * np.arange(len(expected))) + 1 == expected).all()
