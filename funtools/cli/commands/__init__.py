"""One module per command. Each imports its library inside the command, so that `--help` stays quick."""
