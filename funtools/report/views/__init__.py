"""One module per family of figures. Each registers its functions with `charts.view`."""
