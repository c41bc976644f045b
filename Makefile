PYTHON ?= python3
PORT ?= 8000
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
NODE_READY := node_modules/.ready

# The newest CUDA that the driver runs: 12, 13, or nothing where there is no GPU.
# Drivers from 610 call it the "CUDA UMD Version".
CUDA ?= $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA [A-Z ]*Version: *\([0-9]*\).*/\1/p')

.PHONY: book book-live serve pdf test quick lint widgets lab notebooks record prune wheel clean

book: $(READY)
	$(BIN)/jupyter-book build . --warningiserror --nitpick --keep-going

# The same site, with every chapter run here: your GPU's numbers in place of the H100's.
book-live: $(READY)
	GPUBOOK_EXECUTE=1 $(BIN)/jupyter-book build . --all --warningiserror --nitpick --keep-going

# Browsers do not let a page that is opened from disk start the compiler or the search.
serve: book
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory _build/html $(PORT)

pdf: book
	$(BIN)/python tools/print_book.py _build/html _build/gpus-measured.pdf

# With a GPU, one process at a time: two would disturb each other's timings.
test: $(READY)
	$(BIN)/pytest --nbval chapters/ tests/ $(if $(CUDA),,--numprocesses 2 --dist loadfile)

quick: lint
	$(BIN)/pytest tests/ -m 'not (browser or gpu or slow)' --numprocesses 2 --dist loadfile

lint: $(READY) $(NODE_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	node_modules/.bin/eslint
	node tools/bundle_widgets.js --check

widgets: $(NODE_READY)
	node tools/bundle_widgets.js

lab: $(READY)
	$(BIN)/jupyter lab chapters/00-start-here.ipynb

notebooks: $(READY)
	$(BIN)/python tools/build_notebooks.py $(CHAPTERS)
	$(if $(CHAPTERS),,GPUBOOK_SEED=1 $(BIN)/python tools/build_notebooks.py assignments/*/handout.md)

record: $(READY)
	$(BIN)/gpubook record $(CHAPTERS)

prune: $(READY)
	$(BIN)/python tools/build_notebooks.py --prune

wheel: $(READY)
	rm -rf build
	$(BIN)/pip wheel --no-deps --wheel-dir dist .

clean:
	rm -rf _build build dist

$(NODE_READY): package.json package-lock.json
	@command -v npm >/dev/null || { echo "Linting and bundling the widgets need Node 18.18 or later, with npm." >&2; exit 1; }
	npm ci --ignore-scripts --no-audit --no-fund
	touch $@

# The pinned cuda-bindings and numba-cuda have no wheels for a later Python.
$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info[:2] <= (3, 14) or sys.exit("The book needs Python 3.11 to 3.14. Name one, as in: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
# Two flavours of CuPy install side by side without complaint, and then neither works.
ifeq ($(CUDA),12)
	$(BIN)/pip uninstall --quiet --yes cupy-cuda13x
	grep -v 'CUDA 13$$' requirements.txt > $(VENV)/requirements.txt
	$(BIN)/pip install --requirement $(VENV)/requirements.txt --editable '.[cuda12]'
else
	$(BIN)/pip uninstall --quiet --yes cupy-cuda12x
	$(BIN)/pip install --requirement requirements.txt $(if $(CUDA),--editable '.[cuda13]')
endif
	touch $@
