"""Other tools' formats. Each module is one `--format`, with a function `export(store, directory)`."""
