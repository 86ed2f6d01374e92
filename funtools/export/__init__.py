"""Other tools' formats. Each module is one `--format`, with a function `export(store, directory)`.

A hub takes several files, and has `write_hub` instead.
"""
