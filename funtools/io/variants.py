"""The one reader of variant lists: VCF, BED, `.bim`, or a table with chromosome and position columns."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.dtypes import StringDType

from funtools.arrays import Array, Columns, Growing, Ints, select_rows
from funtools.errors import DataError
from funtools.feedback import listing, note
from funtools.genome import MAX_POSITION, Genome, build_named_in, known_builds, merge_genomes
from funtools.io.bed import chromosome_labels, parse_intervals, pool_chromosomes
from funtools.io.chain import Chain
from funtools.io.dialect import is_number
from funtools.io.files import StrPath, input_suffix
from funtools.io.gwas_fields import VCF_FIELDS, VCF_WIDTH, name_vcf_fields, parse_log_p, with_vcf_fields
from funtools.io.rows import Rows
from funtools.io.table import TextTable
from funtools.io.tsv import text_column

CHROM_NAMES = ("chrom", "chr", "chromosome", "chrom_hg19", "chrom_hg38", "seqnames", "chr_name", "chr_id")
POS_NAMES = (
    *("pos", "position", "bp", "pos_hg19", "pos_hg38", "base_pair_location", "variant_pos", "genpos"),
    *("chr_pos", "bp_hg19", "bp_hg38"),
)
ID_NAMES = ("id", "rsid", "rs", "snp", "rs_id", "variant_id", "snpid", "snp_id", "markername", "name", "snps")
_PLACED_ID = re.compile(r"([^:_]+)[:_](\d{1,10})(?:[:_].*)?")


@dataclass(frozen=True)
class Variants:
    """Variant i is on `chromosomes[codes[i]]` at `positions[i]` (from 1). Position 0 means unplaced."""

    source: str
    chromosomes: list[str]
    codes: Ints
    positions: Ints
    ids: Array
    genome: Genome | None = None
    """The lengths of the build that the file declares, if it does."""
    extra: Columns = field(default_factory=dict)
    lengths: Ints | None = None
    """For intervals, the bases from each position on."""

    def __len__(self) -> int:
        return len(self.positions)

    def columns(self) -> Columns:
        """`chrom pos id`, as outputs begin."""
        placed = self.positions > 0
        positions = self.positions if placed.all() else np.where(placed, self.positions, np.nan)
        chrom = np.array([name.encode() for name in self.chromosomes])[self.codes]
        return {"chrom": chrom, "pos": positions, "id": self.ids}

    def by_chromosome(self, genome: Genome) -> Iterator[tuple[str, Ints]]:
        """Each chromosome of `genome` with variants on it, and their rows in order of position."""
        order = np.argsort(self.codes << 32 | self.positions, kind="stable")
        parts = np.split(order, np.cumsum(np.bincount(self.codes))[:-1])
        for name, rows in zip(self.chromosomes, parts, strict=False):
            if chrom := genome.find(name):
                positions = self.positions[rows]
                if len(rows := rows[(positions > 0) & (positions <= genome.lengths[chrom])]):
                    yield chrom, rows

    def reach(self) -> dict[str, int]:
        """The last position on each chromosome."""
        last = np.zeros(len(self.chromosomes), np.int64)
        np.maximum.at(last, self.codes, self.positions)
        return dict(zip(self.chromosomes, last.tolist(), strict=True))

    def select(self, rows: Array) -> "Variants":
        return replace(
            self,
            codes=self.codes[rows],
            positions=self.positions[rows],
            ids=self.ids[rows],
            extra=select_rows(self.extra, rows),
            lengths=None if self.lengths is None else self.lengths[rows],
        )

    def check_against(self, genome: Genome) -> None:
        """Refuse variants of another build than `genome`, or on none of its chromosomes."""
        if self.genome is not None:
            try:
                merge_genomes([genome, self.genome])
            except DataError as error:
                raise DataError(f"{error}, or lift the variants with --chain") from error
        reach = self.reach()
        if not any(genome.find(name) for name in reach):
            raise DataError(
                f"{self.source} ({listing(self.chromosomes, 3)}) and {genome.source} "
                f"({listing(list(genome), 3)}) share no chromosome; check both files"
            )
        whole = merge_genomes([genome, known_builds()[genome.build]]) if genome.build else genome
        if genome.exact and (name := _first_overrun(reach, whole)):
            fitting = [build for build, known in known_builds().items() if not _first_overrun(reach, known)]
            likely = f" (likely {fitting[0]})" if fitting and genome.build else ""
            raise DataError(
                f"{self.source}{likely} has a variant at {name}:{reach[name]:,}, past the end of that "
                f"chromosome in {genome.describe()}; lift the variants with --chain"
            )


def _first_overrun(reach: dict[str, int], genome: Genome) -> str | None:
    for name, position in reach.items():
        if (chrom := genome.find(name)) and position > genome.lengths[chrom]:
            return name
    return None


@dataclass(frozen=True)
class _Layout:
    """Column numbers. Without `pos`, `chrom` holds IDs such as `chr1_100_A_G_b38`."""

    chrom: int
    pos: int | None
    id: int | None
    end: int | None = None
    """Set for BED, where `pos` is the 0-based start."""


def read_variants(
    path: StrPath,
    chain: StrPath | None = None,
    extra: Sequence[str] = (),
    optional: Mapping[str, Sequence[str]] | None = None,
    numeric: Collection[str] = (),
) -> Variants:
    """Read variants in file order, lifted through `chain` if given.

    `extra` names further columns to keep. `optional` gives, by key, the spellings of columns to keep if they
    are there. Both are kept as text, unless they are named in `numeric`. The key `log_p` gives the logs of
    a column of p-values, however small.
    """
    with TextTable(path) as table:
        variants = parse_variants(table, extra, optional, numeric)
    return variants if chain is None else lift(variants, chain)


def parse_variants(
    table: TextTable,
    extra: Sequence[str] = (),
    optional: Mapping[str, Sequence[str]] | None = None,
    numeric: Collection[str] = (),
) -> Variants:
    """The same, for a caller that has opened the file to see what it holds."""
    layout = _layout_of(table)
    asked = {name.upper() for names in (extra, *(optional or {}).values()) for name in names}
    in_sample = not asked.isdisjoint(VCF_FIELDS) and name_vcf_fields(table)
    kept = {name: table.column(name) for name in extra}
    found = {key: table.find(*names) for key, names in (optional or {}).items()}
    kept |= {key: column for key, column in found.items() if column is not None}
    width = VCF_WIDTH if in_sample else 1 + max(at or 0 for at in [*vars(layout).values(), *kept.values()])
    fewest = min(width, 3) if layout.end and not table.header and not kept else width

    def parse(rows: Rows) -> Variants:
        return _parse_block(layout, kept, numeric, with_vcf_fields(rows) if in_sample else rows)

    # Joined as they come: a worker's freed blocks would stay in its own heap, and double the memory.
    places, positions, ids, lengths = [], Growing(), Growing(), Growing()
    columns = {name: Growing() for name in kept}
    for block in table.map_blocks(parse, width, fewest):
        places.append((block.codes.astype(np.min_scalar_type(len(block.chromosomes))), block.chromosomes))
        positions.extend(block.positions)
        ids.extend(block.ids)
        if block.lengths is not None:
            lengths.extend(block.lengths)
        for name, column in columns.items():
            column.extend(block.extra[name])
    codes, chromosomes = pool_chromosomes(places)
    return Variants(
        table.name,
        chromosomes,
        codes,
        positions.whole(),
        ids.whole(),
        _declared_genome(table, layout),
        {name: column.whole() for name, column in columns.items()},
        None if layout.end is None else lengths.whole(),
    )


def _layout_of(table: TextTable) -> _Layout:
    first = table.first_row
    suffix = input_suffix(table.name)
    commented = table.commented_header()
    if commented or not any(map(is_number, first[1:4])):
        if len(first) == 1 and _PLACED_ID.fullmatch(first[0]):
            return _Layout(0, None, 0)
        table.read_header()
        chrom, pos, id_ = (table.find(*names) for names in (CHROM_NAMES, POS_NAMES, ID_NAMES))
        start, end = table.find("start", "chromstart"), table.find("end", "chromend", "stop")
        if chrom is not None and pos is not None:
            return _Layout(chrom, pos, id_)
        if chrom is not None and start is not None and end is not None:
            return _Layout(chrom, start, id_, end)
        for column in (table.find(name) for name in ID_NAMES):
            if column is not None and _PLACED_ID.fullmatch("".join(table.first_row[column : column + 1])):
                return _Layout(column, None, column)
        if not commented:
            raise DataError(
                f"{table.name} has the columns {listing(table.header)}; name two of them chrom and pos"
            )
        table.header = []
    numeric = [is_number(value) for value in [*first, "", "", ""][:4]]
    if suffix == ".bim" or (suffix != ".bed" and len(first) == 6 and numeric[1:] == [False, True, True]):
        return _Layout(0, 3, 1)
    if numeric[1] and numeric[2]:
        if float(first[2].replace(",", ".")) < float(first[1].replace(",", ".")):
            raise DataError(f"{table.name} has no header and is not BED; add a line that names chrom and pos")
        return _Layout(0, 1, 3 if len(first) > 3 else None, 2)
    return _Layout(0, 1, 2 if len(first) > 2 else None)


def _parse_block(layout: _Layout, extra: dict[str, int], numeric: Collection[str], rows: Rows) -> Variants:
    lengths = None
    if layout.pos is None:
        codes, chromosomes, positions = _parse_placed_ids(rows, layout.chrom)
    elif layout.end is not None:
        found = parse_intervals(rows, (layout.chrom, layout.pos, layout.end))
        codes, chromosomes, positions = found.codes, found.chromosomes, found.starts + 1
        lengths = found.ends - found.starts
        # R and ANNOVAR count from 1, with start = end at a single base. In BED that is a rare insertion.
        if rows.table.header or (lengths == 0).mean() > 0.5:
            rows.require(
                lengths > 0, layout.end, "equals the start (if 1-based, head the columns chrom, pos)"
            )
    else:
        codes, chromosomes, positions = _parse_places(rows, layout.chrom, layout.pos)
    ids = np.zeros(len(rows), StringDType()) if layout.id is None else rows.texts(layout.id)
    ids[ids == ""] = "NA"
    kept = {
        name: rows.numbers(column, missing=True) if name in numeric else text_column(rows.strings(column))
        for name, column in extra.items()
        if name != "log_p"
    }
    if "log_p" in extra:
        kept["log_p"] = parse_log_p(rows, extra["log_p"])
    return Variants(rows.table.name, chromosomes, codes, positions, ids, extra=kept, lengths=lengths)


def _parse_places(rows: Rows, chrom: int, pos: int) -> tuple[Ints, list[str], Ints]:
    """A row without a single place is unplaced: the GWAS Catalog has empty ones, `6;6` and `1 x 2`."""
    codes, labels = chromosome_labels(rows, chrom)
    labels = ["NA" if not label or ";" in label or " x " in label else label for label in labels]
    placed = np.flatnonzero(np.array([label != "NA" for label in labels])[codes])
    placed = placed[~np.isnan(rows[placed].numbers(pos, missing=True))]
    positions = np.zeros(len(rows), np.int64)
    positions[placed] = rows[placed].integers(pos, 0, MAX_POSITION)
    return *pool_chromosomes([(codes, labels)]), positions


def _parse_placed_ids(rows: Rows, column: int) -> tuple[Ints, list[str], Ints]:
    """Cuts each ID at its first two marks, and reads the pieces as fields."""
    starts, ends = rows.bounds[:, column].T
    text = np.frombuffer(rows.text, np.uint8)
    marks = np.append(np.flatnonzero((text == ord(":")) | (text == ord("_"))), [len(text)] * 2)
    first = marks.searchsorted(starts)
    middle, last = marks[first], np.minimum(marks[first + 1], ends)
    problem = "does not begin with chrom:pos"
    rows.require((starts < middle) & (middle + 1 < last), column, problem)
    bounds = np.column_stack([starts, middle, middle + 1, last]).astype(rows.bounds.dtype).reshape(-1, 2, 2)
    pieces = replace(rows, bounds=bounds)
    digits = pieces.keys(1)
    rows.require(np.char.isdigit(digits) & (last - middle <= 11), column, problem)
    positions = pieces.numbers(1).astype(np.int64)
    rows.require(positions <= MAX_POSITION, column, problem)
    return *pieces.labels(0), positions


def _declared_genome(table: TextTable, layout: _Layout) -> Genome | None:
    """From a VCF's contigs or reference, the position column's name, or IDs that end in `_b38`."""
    contigs = [
        (re.search(r"[<,]ID=([^,>]+)", line), re.search(r"[<,]length=(\d+)", line))
        for line in table.preamble
        if line.startswith("##contig")
    ]
    if lengths := {name[1]: int(length[1]) for name, length in contigs if name and length}:
        return Genome(lengths, table.name)
    position_name = table.header[layout.pos] if table.header and layout.pos is not None else ""
    references = [
        line for line in table.preamble if re.match(r"#+\s*(reference|assembly|genome|contig)", line)
    ]
    ids = [value for value in table.first_row if _PLACED_ID.fullmatch(value)]
    # An ID may be left from before a lift-over: it counts only if it holds this row's position.
    if layout.pos is not None:
        ids = [value for value in ids if re.split("[:_]", value)[1] in table.first_row[layout.pos :][:1]]
    if position_name.upper() == "CHR_POS" and table.find("DISEASE/TRAIT") is not None:
        position_name = "hg38"  # the GWAS Catalog's export does not say so
    build = build_named_in(position_name) or build_named_in(" ".join([*references, *ids]))
    return replace(known_builds()[build], source=table.name) if build in known_builds() else None


def lift(variants: Variants, chain: StrPath | Chain) -> Variants:
    """Move variants to the chain's target build. Those that map to no place, or to several, are unplaced."""
    mapping = chain if isinstance(chain, Chain) else Chain(chain)
    try:
        variants.check_against(mapping.source)
    except DataError as error:
        problem = str(error).partition(";")[0]
        raise DataError(f"{problem}; give a chain that starts from the variants' build") from error
    codes, positions = variants.codes.copy(), np.zeros(len(variants), np.int64)
    names = list(variants.chromosomes)
    for chrom, rows in variants.by_chromosome(mapping.source):
        targets, positions[rows] = mapping.lift(chrom, variants.positions[rows])
        moved = positions[rows] > 0
        codes[rows[moved]] = len(names) + targets[moved]
    codes, names = pool_chromosomes([(codes, [*names, *mapping.target])])
    note(f"lifted {np.count_nonzero(positions):,} of {len(variants):,} variants with {mapping.name}")
    return replace(variants, chromosomes=names, codes=codes, positions=positions, genome=mapping.target)


def lift_intervals(variants: Variants, chain: StrPath) -> Variants:
    """An interval moves with its middle base, which is right on either strand."""
    half = 0 if variants.lengths is None else variants.lengths // 2
    moved = lift(replace(variants, positions=variants.positions + half), chain)
    return replace(moved, positions=(moved.positions - half).clip(min=0))
