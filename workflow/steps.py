"""The steps that a config may set up. A step's keys are the options of its funtools command."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Step:
    command: str
    wired: str = ""
    """The options and arguments that the workflow supplies, or that do not apply to it."""
    always: bool = False
    """Whether it runs, with its defaults, if the config does not name it."""
    needs: str = ""
    """Other steps that the config must name."""
    required: str = ""
    """Keys that the command can do without, but this step cannot."""
    links: dict[str, str] = field(default_factory=dict)
    """Options that take `true`, for the result of the step named."""


_SCORE = "inputs samples tissue model genome max segments"
_SHOWN = {"hub": Step("export", "files table track format"), "report": Step("report", "files", always=True)}

STUDIES = {
    "funlda": {
        "valley": Step("valley", "tracks samples tissue", always=True),
        "train": Step("train", "inputs samples no-valley"),
        "score": Step("score", f"{_SCORE} variants chain", always=True),
        "variants": Step("score", f"{_SCORE} region", required="variants"),
        "jaccard": Step("enrich jaccard", "scores table"),
        "eqtl": Step("enrich eqtl", "scores table"),
        "auc": Step("enrich auc", "scores table"),
        "ld": Step("ldsc-weight ld", "annot"),
        "h2": Step("ldsc-weight h2", "ld chromosomes", needs="ld"),
        "tissues": Step("ldsc-weight tissues", "ld chromosomes", needs="ld"),
        "correlate": Step("ldsc-weight correlate", "results jaccard", needs="tissues jaccard"),
        **_SHOWN,
    },
    "csp": {
        "fit": Step("csp fit", "states", always=True),
        "assign": Step("csp assign", "states model variants chain", always=True),
        "enrich": Step("csp enrich", "states model table"),
        "predict": Step("csp predict", "states model"),
        "prioritize": Step("csp prioritize", "states model", needs="predict"),
        "power": Step("csp power", "states model", needs="predict"),
        **_SHOWN,
    },
    "stack-hmm": {
        "count": Step("stack-hmm count", "samples"),
        "correct": Step("stack-hmm correct", "counts"),
        "binarize": Step("stack-hmm binarize", "counts samples peaks genome"),
        "train": Step("stack-hmm train", "calls", always=True, required="states"),
        "select": Step("stack-hmm select", "files model calls held-out", always=True),
        "segment": Step("stack-hmm segment", "calls model states browser posteriors", always=True),
        "gqtl": Step("stack-hmm gqtl", "model states"),
        "overlap": Step("enrich overlap", "segments table"),
        "motif": Step("enrich motif", "segments"),
        "associate": Step(
            "stack-hmm associate",
            "model states status status-column case",
            required="matrix",
            links={"motifs": "motif", "segments": "segment", "gqtls": "gqtl"},
        ),
        "status": Step("stack-hmm associate", "model states matrix", required="status"),
        **_SHOWN,
    },
}

# A study starts from exactly one of these keys.
SOURCES = {"funlda": ["samples"], "csp": ["states"], "stack-hmm": ["samples", "counts", "calls"]}

# Keys that name files, as do all positional arguments.
FILE_KEYS = {
    *("anchors", "annot", "chain", "covariates", "credible-set", "eqtls", "genes", "gqtls", "gwas"),
    *("keep", "matrix", "modules", "motifs", "names", "null", "reference", "remove", "replicate", "segments"),
    *("snps", "status", "symbols", "variants", "vcf", "versus", "within"),
}
PREFIX_KEYS = {"baseline", "bfile", "frq", "weights"}
# A file, or else a build, a number of clusters or a way to start.
FILE_OR_WORD_KEYS = {"clusters", "genome", "init"}
