"""The config, read and checked before any job starts."""

import zlib
from pathlib import Path

from options import Options, checking, files_at, read_options, refuse, section, stamp, texts
from steps import SOURCES, STUDIES

from funtools.cli.options import parse_counts
from funtools.funlda.inputs import sheet_tissues
from funtools.funlda.training import MAX_CLASSES
from funtools.genome import ALL_CHROMOSOMES, autosomes, chromosome_key, chromosome_list
from funtools.hmm.model import MAX_STATES
from funtools.hmm.training import HOLDOUT
from funtools.io.plink import open_panel
from funtools.io.prefixes import AUTOSOMES
from funtools.io.sheet import read_sheet
from funtools.io.store import open_store
from funtools.io.trackdb import identifier
from funtools.ldsc.window import Window


def file_name(tissue):
    """A name that had to change gets a checksum, so that `a/b` and `a b` stay apart."""
    plain = identifier(tissue)
    return plain if plain == tissue else f"{plain}-{zlib.crc32(tissue.encode()):08x}"


class Study:
    """One section of the config. `step in study` tells whether that step runs."""

    name = ""
    other_keys = ()
    reported = ()
    """The steps whose results go into the report."""
    unreported = ()
    """Others that a config may name though no later step needs them."""

    def __init__(self, config):
        self.steps = {}
        if self.name not in config:
            return
        steps, sources = STUDIES[self.name], SOURCES[self.name]
        self.given = section(self.name, config[self.name], [*sources, *self.other_keys, *steps])
        named = [key for key in sources if key in self.given]
        if len(named) != 1:
            refuse(self.name, f"give {'one of ' * (len(sources) > 1)}{', '.join(sources)}")
        self.source = named[0]
        self.paths, self.files = self.named_files(self.source, only_one=self.source == "samples")
        for key, step in steps.items():
            if self.given.get(key, step.always) is not False:
                self.steps[key] = read_options(f"{self.name}.{key}", step, self.given.get(key))
            elif step.always and key != "report":
                refuse(f"{self.name}.{key}", "this step cannot be left out")
        for key, options in self.steps.items():
            for needed in (*steps[key].needs.split(), *options.links.values()):
                if needed not in self:
                    refuse(f"{self.name}.{key}", f"this needs the step {needed}; add it")
        self.complete()

    def complete(self):
        """Check and fill in what is particular to the study."""

    def named_files(self, key, only_one):
        where = f"{self.name}.{key}"
        paths = texts(where, self.given[key])
        if only_one and len(paths) > 1:
            refuse(where, f"expected one file, but found {len(paths)}")
        return paths, [file for path in paths for file in files_at(where, path)]

    def __contains__(self, step):
        return step in self.steps

    def result(self, step):
        return f"results/{self.name}/{step}.h5"

    def results(self, *steps):
        return [self.result(step) for step in steps if step in self]

    @property
    def targets(self):
        pages = {"report": "report.html", "hub": "hub/hub.txt"}
        return self.results(*self.reported, *self.unreported) + [
            f"results/{self.name}/{page}" for step, page in pages.items() if step in self
        ]

    def params(self, step, without=None):
        """A rule's `params`. Snakemake looks for wildcards in text, but not in what a function returns."""
        options = self.steps.get(step, Options())
        return {"options": lambda _: options.arguments(without), "stamp": lambda _: stamp(options.files)}

    def settings(self, step):
        """For the `params` of a rule that gathers shards, so that it sees a change once they are deleted."""
        return [*self.steps[step].arguments(), stamp(self.steps[step].files)]

    def read_source(self, *steps):
        """Give these steps the study's own files as their arguments."""
        for step in steps:
            if step in self:
                self.steps[step].positional += self.paths
                self.steps[step].files += self.files


class Funlda(Study):
    name = "funlda"
    other_keys = ("model",)
    reported = ("train", "score", "variants", "jaccard", "eqtl", "auc", "h2", "tissues", "correlate")
    unreported = ("ld",)

    def complete(self):
        with checking("funlda.samples"):
            self.tracks = sheet_tissues(self.paths[0])
        self.tissues = {file_name(tissue): tissue for tissue in self.tracks}
        self._complete_scoring()
        if "train" in self and (classes := self.steps["train"].text("classes")):
            with checking("funlda.train.classes"):
                parse_counts(classes, "classes", 2, MAX_CLASSES)
        if "ld" in self:
            with checking("funlda.ld"):
                Window.parse(self.steps["ld"].text("window") or "1cM")
                self.chromosomes = self._ld_chromosomes()
                for step in {"ld", "h2", "tissues"} & self.steps.keys():
                    self.steps[step].set("chromosomes", ",".join(self.chromosomes))

    def _complete_scoring(self):
        score = self.steps["score"]
        if "model" in self.given:
            if "train" in self:
                refuse("funlda", "give either model or train")
            (path,), files = self.named_files("model", only_one=True)
            score.set("model", path)
            score.files += files
        if variants := self.steps.get("variants"):
            shared = {
                key: score.values[key] for key in ("model", "active", "calibrate") if key in score.values
            }
            variants.values = shared | variants.values
            variants.files += score.files
            if not any(variants.values.get(key) for key in ("parts", "part", "posteriors")):
                variants.set("part", "score")  # a lone tissue would get its other parts unasked

    def _ld_chromosomes(self):
        """Those that one run of `ld` would take."""
        ld = self.steps["ld"]
        named = chromosome_list(ld.text("chromosomes"))
        panel = open_panel(ld.text("bfile"), named)
        if named and named != ALL_CHROMOSOMES:
            return named
        if len(list(panel.parts())) > 1:
            return list(AUTOSOMES)
        found = [chromosome_key(chrom) for chrom, _ in panel.markers.by_chromosome()]
        return found if named else autosomes(found)

    def shards(self, step):
        return lambda _: [f"results/funlda/shards/{step}/{tissue}.h5" for tissue in self.tissues]

    def every_track(self, wildcards):
        """For the rules that gather tissues."""
        paths = [Path(track.path) for tracks in self.tracks.values() for track in tracks.values()]
        names = repr([(tissue, *tracks) for tissue, tracks in self.tracks.items()])
        return [stamp(paths), f"{zlib.crc32(names.encode()):08x}", *self.settings("valley")]

    def tissue_params(self):
        """A job depends on its tissue's rows alone, so a tissue can be added without redoing the rest."""

        def options(wildcards):
            tissue = self.tissues[wildcards.tissue]
            return [f"--samples={self.paths[0]}", f"--tissue={tissue}", *self.steps["valley"].arguments()]

        def stamps(wildcards):
            tracks = self.tracks[self.tissues[wildcards.tissue]]
            own = [f"{mark} {stamp([Path(track.path)])}" for mark, track in tracks.items()]
            return [*own, stamp(self.steps["valley"].files)]

        return {"options": options, "stamp": stamps}


class Csp(Study):
    name = "csp"
    reported = ("fit", "assign", "enrich", "predict", "prioritize", "power")

    def complete(self):
        steps = [step for step in self.reported if step in self]
        self.read_source(*steps)
        for step in steps:
            shared = {
                key: words for key, words in self.steps["fit"].values.items() if key in ("bin-size", "names")
            }
            self.steps[step].values = shared | self.steps[step].values


class StackHmm(Study):
    name = "stack-hmm"
    reported = ("select", "segment", "gqtl", "overlap", "motif", "associate", "status")

    def complete(self):
        skipped = {"samples": [], "counts": ["count"], "calls": ["count", "correct", "binarize"]}[self.source]
        for step in skipped:
            if step in self:
                refuse(f"stack-hmm.{step}", f"a study that starts from {self.source} has no such step")
        for step in {"count", "binarize"} - set(skipped):
            self.steps.setdefault(step, Options())
        if self.source == "samples":
            with checking("stack-hmm.samples"):
                rows = read_sheet(self.paths[0])
            self.steps["count"].set("samples", self.paths[0])
            self.steps["count"].files += [
                *self.files,
                *(f for row in rows for f in (row.file, row.control) if f),
            ]
        elif self.source == "counts":
            self.read_source("correct" if "correct" in self else "binarize")
        else:
            self.read_source("train", "segment")
        train = self.steps["train"]
        with checking("stack-hmm.train.states"):
            self.states = parse_counts(train.text("states"), "states", 1, MAX_STATES)
        if len(self.states) > 1 and "holdout" not in train.values:
            train.set("holdout", HOLDOUT)  # a job sees one count, for which the default is none


def read_config(config):
    studies = section("top level", dict(config), list(STUDIES))
    if not studies:
        refuse("top level", f"give --configfile FILE, with any of the sections {', '.join(STUDIES)}")
    return Funlda(studies), Csp(studies), StackHmm(studies)


def chosen_states(selection):
    with open_store(selection, "hmm-selection") as store:
        table = store.table("models", ["states", "chosen"])
    return int(table["states"][table["chosen"].argmax()])
