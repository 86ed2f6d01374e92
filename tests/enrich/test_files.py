from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent.parent / "fixtures" / "enrich"
RUNS = {
    "eqtl-enrichment": ("pairs", "eqtl --scores active --eqtls eqtls"),
    "jaccard": ("jaccard", "jaccard active"),
    "accuracy": ("accuracy", "auc assay.tsv --label label --scores active --widths"),
    "overlap-enrichment": ("labels", "overlap segments.bed --reference reference.bed --anchors tss.tsv"),
    "motif-enrichment": ("motifs", "motif segments.bed --motifs tfs.pfm --genome ../genome.fa"),
    "gene-enrichment": ("gene_sets", "genes hits.bed --genes tss.tsv --gene-sets sets.gmt"),
}


@pytest.mark.parametrize("kind", RUNS)
def test_hdf5_holds_the_text_and_old_files_open(funtools, example, tmp_path, monkeypatch, kind):
    monkeypatch.chdir(example / "enrich")
    table, words = RUNS[kind]
    funtools("enrich", *words.split(), "-o", tmp_path / "out.h5")
    text = funtools("enrich", *words.split(), *(["--table", table] if table == "labels" else []))
    assert funtools("export", tmp_path / "out.h5", "--table", table).out == text.out
    old = funtools("export", FIXTURES / f"{kind}.h5", "--table", table)
    assert old.rows[0][:3] == text.rows[0][:3] and len(old.rows) > 1
    assert kind in funtools("info", FIXTURES / f"{kind}.h5").out
