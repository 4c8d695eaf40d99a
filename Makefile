PYTHON ?= python3
TOOLS ?= $(CURDIR)/.tools
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test test-stack stack tools lint install grader peers bench bench-quality constraints

demo: $(READY)
	$(BIN)/siterisk demo $(if $(PORT),--port $(PORT))

# WITH_STACK=1 runs the stack's tests beside the others.
test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 $(if $(WITH_STACK),,--ignore tests/stack)

test-stack: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest tests/stack

stack: $(READY)
	$(BIN)/python -m infra.stack .stack

# The stack's servers, and what checks the deployment files. Copies on the PATH do as well.
tools:
	test -x $(TOOLS)/bin/weed || micromamba create --yes --quiet --prefix $(TOOLS) \
		--override-channels --channel conda-forge postgresql seaweedfs kustomize docker-compose

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(READY)

# The first site-risk model on a machine would do this. The tests share the result.
grader: $(READY)
	$(BIN)/python -m training.kinds.site_risk.grader.base_grader

# pip takes torch, so that its settings for a CPU build apply. uv is quicker at the rest.
$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt torch uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraint constraints.txt --editable '.[dev]'
	touch $@

# Pins whatever is installed, once the tests pass on it.
constraints: $(READY)
	(echo '# The tested versions. `make constraints` writes this file.'; \
		$(BIN)/uv pip freeze --quiet --python $(BIN)/python --exclude-editable --exclude pip \
		| sed 's/+cpu$$//') \
		> constraints.txt

# torchvision is not needed, and its build may not match a CPU torch.
peers: $(READY)
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --constraint constraints.txt torch
	$(BIN)/uv pip install --quiet --python .venv-peers/bin/python --compile-bytecode \
		--requirement benchmarks/peers/requirements.txt
	$(BIN)/uv pip uninstall --quiet --python .venv-peers/bin/python torchvision

# QUICK=1 trains on small budgets, and repeats each call for a tenth as long.
bench: peers
	$(if $(QUICK),RACE_REPEATS=0.1) $(BIN)/python -m benchmarks.race $(if $(QUICK),--sizes quick)
	$(BIN)/python -m benchmarks.serving $(if $(QUICK),--quick)

bench-quality: peers
	for name in learning automl graph narratives language_model grave_notes sites stored_notes forecast falls drift scale dashboard own_pieces; \
		do $(BIN)/python -m benchmarks.$$name || exit; done
