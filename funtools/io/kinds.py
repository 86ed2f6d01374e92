"""The schema of each kind of HDF5 file. `docs/formats/` says what the items mean.

Whatever is added to a released kind is optional, so that older files still open.
"""

from dataclasses import replace

from funtools.io.schema import RULES, Rule, Schema

_GENOME = {"chromosomes[chromosomes]": "chrom:name length:position"}
_SIGNAL, _SCORE = (replace(RULES[name], storage="float32 nan") for name in ("signal", "score"))
_SHARES = {"shares": replace(RULES["share"], low=1e-300, total=1)}


def _binned(
    values: Rule,
    tracks: str,
    attributes: str = "",
    tables: dict[str, str] | None = None,
    arrays: dict[str, str] | None = None,
    **rules: Rule,
) -> Schema:
    return Schema(
        f"bin_size:size exact_lengths:flag {attributes}",
        {
            "chromosomes[chromosomes]": "chrom:name length:position offset:count",
            "tracks[tracks]": f"name:name {tracks}",
            **(tables or {}),
        },
        {"~bins[tracks,-]": "*:bins", **(arrays or {})},
        {"bins": values, **rules},
    )


def _cohort(values: Rule, tracks: str) -> Schema:
    return _binned(
        values,
        f"sample:text mark:text {tracks}",
        "layout:layout cell:text",
        layout=Rule("text", pattern="stacked|concatenated"),
        role=Rule("text", pattern="signal|peaks|control"),
    )


def _patterns(tables: dict[str, str], arrays: dict[str, str]) -> Schema:
    own = {
        "patterns[patterns]": "pattern:counting share:shares *:group",
        "clusters[epigenomes]": "epigenome:name cluster:any",
        "states[states]": "state:name share:shares",
    }
    attributes = "bin_size:size epigenomes:size states:size patterns:size"
    return Schema(attributes, own | tables, arrays, {"group": Rule("whole", 1, 16), **_SHARES})


def _results(**tables: str) -> Schema:
    """The first table is the one that the command prints."""
    return Schema(tables=tables, loose=True)


_SCORE_TRACKS = "tissue:text part:text"
_SNPS = "snp:bytes pos:sorted a1:bytes a2:bytes"
_HITS = "pos:place state beta se p:p frequency n singleton top_share"
_ACCURACY = "clusters variants null_variants base_rate aupr aupr_single aupr_linear aupr_sd auroc"
_FIT = "log_likelihood bic held_out_log_likelihood"
_EQTLS = "ratio z p:p fdr:p eqtls eqtls_elsewhere"
_FOLD = "fold p:p fdr:p"

SCHEMAS = {
    "features": _binned(
        Rule("real", storage=_SIGNAL.storage),  # any value can be scored, so none is checked
        "tissue:text mark:text valley:flag fingerprint:text",
        tables={"tissues[tissues]": "tissue:name survey_stride:size"},
        arrays={"survey@_covered[survey@]": "*:flag", "survey@[-,survey@]": "*:signal"},
    ),
    "funlda-model": Schema(
        "classes:size density:density rows:count rounds:count log_likelihood",
        {
            "classes[classes]": "class:counting label:label share:share *",
            "class_details[classes]": "alpha:positive activity promoter_like:flag",
            "proportions[tissues]": "tissue:name *:share",
            "tissues[tissues]": "tissue:name weight:positive",
            "annotations[annotations]": "name:name valley:flag zero_cell:flag discrete:flag zero_share:share",
            "log_densities": "annotation:text value:real *:finite",
            "quantiles": "*:real",
            "fingerprints": "tissue:text mark:text fingerprint:text",
            "?perplexity": "classes:size perplexity",
        },
        rules={
            "density": Rule("text", pattern="robust|paper"),
            "label": Rule("text", pattern="promoter|enhancer|inactive"),
            "real": Rule("real", -1e308, 1e308),
        },
    ),
    "scores": _binned(_SCORE, _SCORE_TRACKS, "?digest:text"),
    "variant-scores": Schema(
        "exact_lengths:flag ?digest:text",
        _GENOME
        | {
            "tracks[tracks]": f"name:name {_SCORE_TRACKS}",
            "scores": "chrom:bytes pos:place ?id:any *:score",
        },
    ),
    "table-scores": _results(scores=""),
    "counts": _cohort(_SIGNAL, "role:role control:text ?reads ?skipped"),
    "calls": _cohort(Rule("whole", 0, 2, storage="uint8 2"), "threshold share_called share_missing"),
    "hmm": Schema(
        "states:size ?bin_size:size ?digest:text",
        {
            "tracks[tracks]": "name:name sample:text mark:text",
            "models[models]": f"states:sizes {_FIT} iterations:count converged:flag",
            "rounds": "states:size round:size log_likelihood",
            **{f"start{size}": "state:counting probability:start" for size in ("[states]", "_@[@]")},
            **{f"transitions{size}": "state:counting *:share" for size in ("[states]", "_@[@]")},
            **{f"emissions{size}": "state:counting *:share" for size in ("[states]", "_@[@]")},
        },
        rules={"sizes": replace(RULES["size"], order="unique"), "start": replace(RULES["share"], total=1)},
    ),
    "segmentation": _binned(
        Rule("whole", 0, most="states", storage="uint(8|16) 0"),
        "",
        "?states:size",
        {"states[states]": "?state:counting name:text ?color:color ?share:share"},
        color=Rule("text", pattern="[0-9]{1,3},[0-9]{1,3},[0-9]{1,3}"),
    ),
    "posteriors": _binned(_SCORE, "sample:text state:size", "states:size"),
    "ld-scores": Schema(
        tables={
            "annotations[annotations]": "name:text role:role m m_5_50",
            "parts[parts]": "chrom:part",
            "?provenance": "what:text value:text",
            "snps_@[snps_@]": f"{_SNPS} weight:finite",
            "reference_@[reference_@]": f"{_SNPS} cm:signal maf:score",
        },
        arrays={
            "counts[parts,2,annotations]": "*:finite",
            "~ld_@[annotations,snps_@]": "*:scores",
            "~values_@[annotations,reference_@]": "*:scores",
        },
        rules={
            "role": Rule("text", pattern="annotation|class|base|max"),
            "scores": replace(RULES["finite"], storage="float32 0.0"),
            "part": Rule("text", order="unique"),
            "sorted": replace(RULES["position"], order="sorted"),
        },
    ),
    "sumstats": Schema(
        tables={
            "sumstats[snps]": "SNP:bytes A1:bytes A2:bytes Z:finite N:positive ?CHR:bytes ?BP:place",
            "dropped": "reason:text rows:count",
        }
    ),
    "csp": _patterns({"rounds": "*"}, {}),
    "csp-predictor": _patterns(
        {
            "accuracy[traits]": f"trait:name {_ACCURACY}",
            "curves": "trait:text recall:score precision:score false_positive_rate:score",
            "models[models]": "trait:text left_out:text intercept:signal base_rate:share",
        },
        {"coefficients[models,-]": "*:signal"},
    ),
    "csp-enrichment": _results(
        enrichment=f"pattern observed expected {_FOLD}",
        traits="clusters variants enriched",
        variants="pos:place ld_cluster pattern enriched enriched_pattern",
        states="z z_all",
    ),
    "csp-variants": _results(variants=""),
    "csp-power": _results(power="power_flat power_prior gain gain_se"),
    "heritability": _results(
        results="trait:text annotation:text tau tau_se z:signal p:p tau_star prop_snps prop_h2 prop_h2_se "
        "enrichment enrichment_se enrichment_p:p fdr:p h2 h2_se intercept intercept_se snps"
    ),
    "trait-correlations": _results(results=""),
    "gqtl": _results(hits=_HITS, summary="", states="*", components="sample:any *"),
    "gqtl-replication": _results(hits=_HITS, summary="", components="sample:any *"),
    "association": _results(
        associations="state beta se p:p fdr:p r n singleton", distance="distance r genes"
    ),
    "status-association": _results(
        associations="state u p:p p_adjusted:p beta se auroc singleton", emissions="state case emission"
    ),
    "hmm-selection": _results(models="model:any *"),
    "hmm-comparison": _results(matches="*"),
    "hmm-subset": _results(confusion="*", states="*", tracks="name:text kept"),
    "eqtl-enrichment": _results(pairs=_EQTLS, best=_EQTLS),
    "jaccard": _results(jaccard="tissue:name *", layout="order mds1 mds2"),
    "accuracy": _results(
        accuracy="auroc aupr auroc_low auroc_high aupr_low aupr_high",
        widths="",
        curves="recall precision false_positive_rate",
    ),
    "overlap-enrichment": _results(
        overlaps=f"{_FOLD} fold_low fold_high state_share", labels=_FOLD, distances="distance fold anchors"
    ),
    "motif-enrichment": _results(motifs=f"{_FOLD} log2_fold enriched"),
    "gene-enrichment": _results(gene_sets=f"{_FOLD} genes set_size enriched"),
    # Their signature covers all that they hold.
    "checkpoint": Schema("signature:text"),
    "hmm-checkpoint": Schema("signature:text"),
}
