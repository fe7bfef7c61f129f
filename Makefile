PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
OLDEST := .venv/oldest

.PHONY: quickstart test test-oldest lint

quickstart: $(INSTALLED)
	$(BIN)/gym-core train configs/quickstart.yaml --out runs/quickstart

test: $(INSTALLED)
	$(BIN)/pytest

# The local trainer on transformers 5.9, which verl pins.
test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/pytest tests/trainers/local

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[mapf,train,dev]"
	touch $@

$(OLDEST)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(OLDEST)
	grep -vE '^(transformers|tokenizers|huggingface_hub)==' constraints.txt > $(OLDEST)/constraints.txt
	$(OLDEST)/bin/python -m pip install --quiet --constraint $(OLDEST)/constraints.txt \
		--editable ".[train]" transformers==5.9.0 hypothesis pytest scipy
	touch $@
