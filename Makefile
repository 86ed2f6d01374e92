PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEV_TOOLS := .venv/.dev-tools
NATIVE := $(wildcard csrc/* funtools/_native/*.pyx)
PYTEST_OPTIONS := -q -n auto --maxprocesses 8 --dist loadfile

.PHONY: demo test sanitize fuzz lint man bench clean

demo: $(INSTALLED)
	$(BIN)/funtools example demo
	$(BIN)/funtools score demo/tracks/liver-*.bw -o demo/liver.bw
	$(BIN)/funtools score --samples demo/tissues.tsv --variants demo/variants.vcf -o demo/variants.tsv
	head demo/variants.tsv

test: $(DEV_TOOLS)
	$(BIN)/pytest $(PYTEST_OPTIONS)

# A sanitizer's report goes to the process's own stderr, which pytest must leave alone.
sanitize: $(DEV_TOOLS)
	scripts/sanitize.sh $(BIN)/python -m pytest $(PYTEST_OPTIONS) --capture=sys

# Longer, and from another seed: make fuzz MINUTES=60 SEED=2
MINUTES ?= 10
SEED ?= 1
fuzz: $(DEV_TOOLS)
	scripts/sanitize.sh $(BIN)/python -m tests.faults.fuzz --minutes $(MINUTES) --seed $(SEED)

lint: $(DEV_TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

man: $(INSTALLED)
	$(BIN)/python -m scripts.build_man

# Some cells alone: make bench CELLS='csp.*small'
bench: $(DEV_TOOLS)
	$(BIN)/python -m benchmarks '$(CELLS)'

clean:
	rm -rf .venv build dist demo benchmarks/work funtools.egg-info funtools/_native/*.so

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml setup.py $(NATIVE) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(DEV_TOOLS): pyproject.toml | $(INSTALLED)
	$(BIN)/python -c "import tomllib; print(*tomllib.load(open('$<', 'rb'))['project']['optional-dependencies']['dev'])" \
		| xargs $(BIN)/pip install --quiet
	touch $@
