PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet
# The pinned torch has no wheel for Python 3.15, which therefore gets the newest of everything.
PINS = $(shell $(PYTHON) -c 'import sys; print("--constraint constraints.txt" * (sys.version_info < (3, 15)))')
SMALL := .venv/installed-test
INSTALLED := .venv/installed
VERL := .venv-verl
# Each process keeps to one thread, since there is a process for each core.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 8 --dist loadfile
# Linux only. At their usual low priority, Ray's workers would starve beside other work.
ON_RAY := RAY_worker_niceness=0 HF_HUB_OFFLINE=1 $(VERL)/bin/python tests/loopback.py $(VERL)/bin/pytest
# The tests start hundreds of processes, each of which would compile our code anew.
unexport PYTHONDONTWRITEBYTECODE

# What .ci/run leaves out, longest first.
REST := test-verl-slow test-other-recipes test-long test-extras test-seeds test-vllm-pins test-alfworld
PASSED := .pytest_cache/passed

.PHONY: quickstart test test-slow test-gpu test-verl test-recipes test-outside test-rest $(REST) lint

quickstart: .venv/installed-train
	$(BIN)/gym-core train quickstart --out runs/quickstart

test: $(SMALL)
	$(PYTEST) --small -m "not (slow or full)"

test-slow: $(INSTALLED)
	$(PYTEST) -m "(slow or full) and not long"

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The local trainer on one GPU, in under 8 minutes. Once it is installed, it needs no network.
test-gpu: $(INSTALLED)
	$(BIN)/python tests/on_gpu

# Real verl and vLLM, and the local trainer on the older transformers that verl needs.
test-verl: $(VERL)/installed
	$(ON_RAY) -m "not slow" tests/trainers/verl tests/trainers/local

test-recipes: $(VERL)/published/installed
	OMP_WAIT_POLICY=PASSIVE $(ON_RAY) --durations=0 -m "not slow" tests/recipes

# openenv and verifiers conflict with each other, and with constraints.txt. Linux only.
test-outside: .venv-serve/installed .venv-verifiers/installed
	.venv-serve/bin/python tests/loopback.py .venv-serve/bin/pytest tests/serve
	.venv-verifiers/bin/python tests/loopback.py .venv-verifiers/bin/pytest tests/verifiers

# The first line finishes the install that would change .venv-verl under a running part.
test-rest:
	-$(MAKE) --keep-going $(INSTALLED) $(VERL)/every-extra
	@rm -rf $(PASSED)
	-$(MAKE) --keep-going --output-sync=target $(REST:%=$(PASSED)/%)
	@status=0; for part in $(REST); do \
		if [ -e $(PASSED)/$$part ]; then echo "passed $$part"; else echo "FAILED $$part"; status=1; fi; \
	done; exit $$status

$(REST:%=$(PASSED)/%): $(PASSED)/%: %
	@mkdir -p $(@D) && touch $@

test-verl-slow: $(VERL)/installed
	$(ON_RAY) --durations=20 -m slow tests/trainers/verl tests/trainers/local

test-other-recipes: $(VERL)/published/installed $(VERL)/every-extra
	$(VERL)/bin/python tests/published_models.py
	OMP_WAIT_POLICY=PASSIVE $(ON_RAY) --durations=20 -m slow tests/recipes

test-long: $(INSTALLED)
	$(PYTEST) --durations=20 -m long

test-extras: $(SMALL)
	$(BIN)/python tests/extras.py $(EXTRAS)

# The local learning tests, on a new seed under each of torch's x86 instruction sets.
SEEDS ?= 1:default 2:avx2 3:avx512
test-seeds: $(INSTALLED)
	status=0; for each in $(SEEDS); do echo "seed $$each"; \
		OMP_NUM_THREADS=1 GYM_CORE_TEST_SEED=$${each%:*} ATEN_CPU_CAPABILITY=$${each#*:} \
		$(BIN)/pytest --quiet --capture=no tests/trainers/local/test_learning.py || status=1; \
	done; exit $$status

test-vllm-pins:
	$(PYTHON) tests/resolve_vllm.py

# It compiles a planner, so it has an environment of its own.
test-alfworld:
	$(PYTHON) -m venv .venv-alfworld
	.venv-alfworld/bin/python -m pip install --quiet --constraint constraints.txt --editable ".[alfworld]" pytest
	.venv-alfworld/bin/pytest --noconftest tests/environments/agents/test_alfworld.py

.venv/installed-train $(SMALL): .venv/installed-%: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) $(PINS) --editable ".[$*]"
	touch $@

$(INSTALLED): $(SMALL) tests/rlve-requirement.txt
	$(INSTALL) $(PINS) \
		--editable ".[bridges,datasets,mcp,miniwob,reasoning-core,scienceworld,textworld-express,train,dev]"
	$(INSTALL) --no-deps bfcl-eval==2026.3.23
	$(INSTALL) --no-deps --require-hashes --upgrade --target .venv/rlve --requirement tests/rlve-requirement.txt
	touch .venv/installed-train $@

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
