def test_every_command_finds_what_the_example_plants(example, funtools, tmp_path):
    states, model, predictor = example / "csp/states", tmp_path / "csp.h5", tmp_path / "predictor.h5"
    panel = ["--bfile", example / "gwas/panel"]
    traits = ["--model", model, "--variants", example / "csp/catalog.tsv", *panel]
    funtools("csp", "fit", states, "-o", model)
    patterns = funtools("export", model, "--table", "patterns").table
    assert len(patterns["pattern"]) == 4
    assert funtools("csp", "assign", states, "--model", model).rows[0][:2] == ["chr1", "0"]

    rows = funtools("csp", "enrich", states, *traits).rows[1:]
    enriched = [(row[0], int(row[1]) - 1) for row in rows if float(row[4]) > 1 and float(row[6]) < 0.01]
    luck = [(float(row[2]), float(row[3])) for row in rows if row[0] == "luck"]
    # Markers crowd into the enhancers, and the null must crowd there too.
    assert all(abs(observed - expected) < 1.5 for observed, expected in luck)
    assert enriched == [
        ("cholesterol", patterns["liver1"].index("2")),
        ("platelets", patterns["blood1"].index("2")),
    ]

    funtools("csp", "predict", states, *traits, "--repeats", 3, "-o", predictor)
    cholesterol, luck, platelets = map(
        float, funtools("export", predictor, "--table", "accuracy").table["auroc"]
    )
    assert min(cholesterol, platelets) > 0.75 > 0.6 > luck

    trained = [states, "--model", predictor, "--trait", "cholesterol"]
    credible = funtools("csp", "prioritize", *trained, "--credible-set", example / "csp/credible.tsv").table
    assert sum(map(float, credible["posterior"][-2:])) > 0.7
    assert (
        "1"
        in funtools("csp", "prioritize", *trained, "--gwas", example / "gwas/cholesterol.tsv").table[
            "significant"
        ]
    )
    assert float(funtools("csp", "power", *trained, *panel).table["gain"][0]) > 0
