# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: help book test lab bench mutants

help:
	@echo "make book     check every page and write the site to _build/html"
	@echo "make test     lint, check types, build the book and run the tests"
	@echo "make lab      open the chapters as notebooks in JupyterLab"
	@echo "make bench    time the library against its peers"
	@echo "make mutants  alter every formula, and count what the checks catch"

book: .venv/installed-book,fast
	$(BIN)/derivable build

test: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/derivable generate --check
	$(BIN)/derivable build
	DERIVABLE_SITE=_build/html $(BIN)/pytest -n auto --dist loadfile $(ARGS)
	@[ -n "$$CHROMIUM" ] || command -v chromium >/dev/null || \
		echo "Chromium was not found, so the site was NOT tested in a browser. Install it, or set CHROMIUM."

lab: .venv/installed-lab
	mkdir -p .venv/share/jupyter/lab/settings
	echo '{"@jupyterlab/docmanager-extension:plugin": {"defaultViewers": {"markdown": "Jupytext Notebook", "myst": "Jupytext Notebook"}}}' \
		> .venv/share/jupyter/lab/settings/overrides.json
	. $(BIN)/activate && jupyter lab derivations/gaussian.md --ServerApp.root_dir=. $(ARGS)

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks --save $(ARGS)

mutants: .venv/installed-book,fast
	$(BIN)/python -m derivable.authoring.mutants $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --disable-pip-version-check --quiet --editable ".[$*]"
	touch $@
