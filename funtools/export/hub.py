"""A UCSC track hub of scores, segmentations and posteriors, with a session for IGV."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from funtools.assembly import Placement, choose_assembly, place
from funtools.bins import Grid, Window
from funtools.errors import DataError, UsageError
from funtools.feedback import listing, note, progress
from funtools.io.bigbed_writer import write_bigbed
from funtools.io.binned import BinnedTracks
from funtools.io.files import StrPath
from funtools.io.folders import claim
from funtools.io.outputs import open_output, together
from funtools.io.store import Store, open_store
from funtools.io.trackdb import SHORT_LABEL, Composite, HubTrack, hub_texts, identifier, label
from funtools.io.trackout import TrackSource, write_track
from funtools.parallel import thread_count, thread_map
from funtools.roadmap import find_epigenome

KINDS = ("scores", "segmentation", "posteriors")
NO_EMAIL = "nobody@example.invalid"
_PLAIN_COLOUR = "#1f4e79"
_DESCRIPTIONS = {
    "score": "FUN-LDA's probability that a bin lies in an active promoter or enhancer.",
    "states": "The most probable state of each bin.",
    "patterns": "The most probable cell-type-specificity pattern of each bin.",
    "posteriors": "The posterior probability of each state.",
}


def write_hub(
    paths: Sequence[StrPath], directory: StrPath, assembly: str | None = None, email: str | None = None
) -> None:
    """Write one hub of these results. By default the assembly follows from their chromosome lengths."""
    if email is not None and not re.fullmatch(r"[\w.+'-]+@[\w.-]+", email):
        raise UsageError(f"cannot use --email {email}; give one address, such as me@example.org")
    folder = Path(directory)
    with ExitStack() as stack:
        stores = [stack.enter_context(open_store(path, *KINDS)) for path in dict.fromkeys(paths)]
        hub = _Hub(choose_assembly([store.genome for store in stores], assembly))
        for store in stores:
            hub.add(store)
        texts = hub_texts(folder.resolve().name, email or NO_EMAIL, hub.assembly, hub.composites)
        with together(folder):
            claim(folder, [re.escape(name) for name in (*hub.writers, *texts)])
            # A few tracks keep the threads busier with their windows.
            each = thread_map if len(hub.writers) >= thread_count() else map
            written = each(lambda name: hub.writers[name](folder / name), hub.writers)
            list(progress(written, "tracks", len(hub.writers)))
            for name, text in texts.items():
                with open_output(folder / name) as out:
                    out.write(text.encode())
    note(f"wrote {len(hub.writers):,} track(s) on {hub.assembly}; give UCSC hub.txt's URL, or IGV igv.xml")


class _Hub:
    def __init__(self, assembly: str) -> None:
        self.assembly = assembly
        self.composites: list[Composite] = []
        self.writers: dict[str, Callable[[Path], None]] = {}
        self._taken = {"about"}

    def add(self, store: Store) -> None:
        """A composite for each part of the file. The first is shown."""
        tracks, stem = BinnedTracks.open(store), Path(store.name).stem
        placement = place(tracks.grid, self.assembly)
        parts: dict[str, dict[str, TrackSource]] = {}
        empty = []
        for row, (part, name) in enumerate(_parts_and_names(store)):
            source = _placed(tracks.source(row), placement)
            if any(len(source.runs(window)) for window in source.windows):
                parts.setdefault(part, {})[name] = source
            else:
                empty.append(name)
        if not parts:
            raise DataError(f"{store.name} has no data in any track; check the step that wrote it")
        if empty:
            note(f"{store.name}: left out {listing(empty)} (no data)")
        legend = _legend(store)
        for number, (part, sources) in enumerate(parts.items()):
            title = stem if len(parts) == 1 else f"{stem} {part}"
            key = self._unique(identifier(title))
            members = [self._track(key, part, name, source, legend) for name, source in sources.items()]
            text = _DESCRIPTIONS.get(part, f"FUN-LDA's probability of the part called {part}.")
            self.composites.append(
                Composite(key, title, f"{stem}: {part}", text, members, not number, legend)
            )

    def _track(
        self, parent: str, part: str, name: str, source: TrackSource, legend: dict[str, str]
    ) -> HubTrack:
        key = self._unique(f"{parent}_{identifier(name)}")
        file = key + (".bb" if legend else ".bw")
        self.writers[file] = (
            partial(_write_states, source, legend) if legend else partial(write_track, source=source)
        )
        epigenome, short, long = find_epigenome(name), name, name
        # A user's own `liver` takes the colour of Roadmap's, but not its ID.
        if epigenome and epigenome.id == name.upper():
            short, long = f"{name} {epigenome.mnemonic}"[:SHORT_LABEL], f"{name} {epigenome.name}"
        colour = ",".join(map(str, bytes.fromhex((epigenome.colour if epigenome else _PLAIN_COLOUR)[1:])))
        return HubTrack(
            key, file, short, f"{long}: {part}", colour, epigenome.group if epigenome else "Other"
        )

    def _unique(self, name: str) -> str:
        """In any letter case, which some file systems ignore."""
        candidates = (name if number == 1 else f"{name}_{number}" for number in count(1))
        free = next(each for each in candidates if each.lower() not in self._taken)
        self._taken.add(free.lower())
        return free


def _parts_and_names(store: Store) -> Iterator[tuple[str, str]]:
    table = store.table("tracks")
    for row, name in enumerate(table["name"]):
        if store.kind == "segmentation":
            yield "states" if "log_likelihood" in store.attributes else "patterns", name
        elif store.kind == "posteriors":
            yield "posteriors", name
        elif table["tissue"][row]:
            yield table["part"][row], table["tissue"][row]
        else:  # the maximum goes with the part that it is taken over
            yield table["part"][0], name


def _legend(store: Store) -> dict[str, str]:
    if store.kind != "segmentation":
        return {}
    names, colours = store.table("states", ["name", "color"]).values()
    return dict(zip(map(label, names), colours, strict=True))


def _placed(source: TrackSource, placement: Placement) -> TrackSource:
    own = {ucsc: chrom for chrom, ucsc in placement.names.items()}
    return replace(
        source,
        grid=Grid(placement.genome, source.grid.bin_size),
        windows=[window._replace(chrom=placement.names[window.chrom]) for window in source.windows],
        compute=lambda window: source.compute(window._replace(chrom=own[window.chrom])),
    )


def _write_states(source: TrackSource, legend: dict[str, str], path: Path) -> None:
    ends = {window.chrom: window.stop for window in source.windows}
    segments = [source.runs(Window(chrom, 0, stop)) for chrom, stop in ends.items()]
    write_bigbed(path, source.grid.genome, segments, [*legend], [*legend.values()])
