PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
VERL := .venv-verl
MARKS ?= not slow
SLOW ?= slow
# Each process keeps to one thread, since there is a process for each core.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 8 --dist loadfile

.PHONY: quickstart test test-slow test-gpu test-verl test-recipes test-vllm-pins test-outside test-extras test-alfworld test-seeds lint

quickstart: $(INSTALLED)
	$(BIN)/gym-core train configs/quickstart.yaml --out runs/quickstart

test: $(INSTALLED)
	$(PYTEST) -m "not slow"

test-slow: $(INSTALLED)
	$(PYTEST) -m "$(SLOW)"

# The local trainer on one GPU, in under 8 minutes. Once .venv is there, it needs no network.
test-gpu: $(INSTALLED)
	$(BIN)/python tests/on_gpu

# `.[vllm]` from its constraints file, on pip 23.2 and on the newest. It reads only metadata.
test-vllm-pins:
	$(PYTHON) tests/resolve_vllm.py

# Real verl and vLLM, and the local trainer on the older transformers that verl needs. Linux only.
# At their usual low priority, Ray's workers would starve beside other work.
test-verl: $(VERL)/installed
	HF_HUB_OFFLINE=1 RAY_worker_niceness=0 $(VERL)/bin/python tests/loopback.py \
		$(VERL)/bin/pytest -m "$(MARKS)" tests/trainers/verl tests/trainers/local

# Rehearses every bundled config. RECIPES="not slow" takes the two that .ci/run has time for.
test-recipes: $(VERL)/published/installed $(if $(RECIPES),,$(VERL)/every-extra)
	$(if $(RECIPES),,$(VERL)/bin/python tests/published_models.py)
	HF_HUB_OFFLINE=1 RAY_worker_niceness=0 OMP_WAIT_POLICY=PASSIVE $(VERL)/bin/python tests/loopback.py \
		$(VERL)/bin/pytest --durations=0 -m "$(RECIPES)" tests/recipes

# openenv and verifiers conflict with each other, and with constraints.txt. Linux only.
test-outside: export PYTHONDONTWRITEBYTECODE=
test-outside: .venv-serve/installed .venv-verifiers/installed
	.venv-serve/bin/python tests/loopback.py .venv-serve/bin/pytest tests/serve
	.venv-verifiers/bin/python tests/loopback.py .venv-verifiers/bin/pytest tests/verifiers

# Each extra by itself, from a wheel and from a git URL. It downloads gigabytes, so .ci/run leaves it out.
test-extras: $(INSTALLED)
	$(BIN)/python tests/extras.py $(EXTRAS)

# It compiles a planner, so it has an environment of its own, and .ci/run leaves it out.
test-alfworld:
	$(PYTHON) -m venv .venv-alfworld
	.venv-alfworld/bin/python -m pip install --quiet --constraint constraints.txt --editable ".[alfworld]" pytest
	.venv-alfworld/bin/pytest --noconftest tests/environments/agents/test_alfworld.py

# The local learning tests, on ten seeds and under each of torch's x86 instruction sets.
test-seeds: $(INSTALLED)
	for set in default avx2 avx512; do for seed in 0 1 2 3 4 5 6 7 8 9; do \
		ATEN_CPU_CAPABILITY=$$set GYM_CORE_TEST_SEED=$$seed \
		$(BIN)/pytest --quiet --capture=no tests/trainers/local/test_learning.py || exit 1; \
	done; done

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml constraints.txt tests/rlve-requirement.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt \
		--editable ".[bridges,datasets,mapf,math,mcp,miniwob,parquet,reasoning-core,scienceworld,search,textworld-express,train,dev]"
	$(BIN)/python -m pip install --quiet --no-deps bfcl-eval==2026.3.23
	$(BIN)/python -m pip install --quiet --no-deps --require-hashes --upgrade \
		--target .venv/rlve --requirement tests/rlve-requirement.txt
	touch $@

$(VERL)/installed: pyproject.toml constraints-verl.txt trainers/gym_core_verl/vllm_cpu/__main__.py
	$(PYTHON) -m venv $(VERL)
	$(VERL)/bin/python -m pip install --quiet --constraint constraints-verl.txt \
		--editable ".[mapf,mcp,verl]" hypothesis jsonschema pytest scipy
	$(VERL)/bin/python -m gym_core_verl.vllm_cpu --quiet --constraint constraints-verl.txt
	touch $@

$(VERL)/published/installed: $(VERL)/installed tests/recipes-requirement.txt tests/rlve-requirement.txt
	$(VERL)/bin/python -m pip install --quiet --no-deps --require-hashes --upgrade --target $(@D) \
		--requirement tests/recipes-requirement.txt --requirement tests/rlve-requirement.txt
	touch $@

$(VERL)/every-extra: $(VERL)/installed
	$(VERL)/bin/python -m pip install --quiet --constraint constraints-verl.txt \
		--editable ".[alfworld,bridges,miniwob,scienceworld,search]"
	$(VERL)/bin/python -m pip install --quiet --no-deps bfcl-eval==2026.3.23
	touch $@

.venv-serve/installed .venv-verifiers/installed: .venv-%/installed: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --no-compile --editable ".[$*]" hypothesis pytest
	.venv-$*/bin/python -m pip check
	touch $@
