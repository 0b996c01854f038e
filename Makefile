PYTHON ?= python3
BIN := .venv/bin

.PHONY: schema demo test lint

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: .venv/installed
	mkdir -p build
	$(BIN)/ratlec examples/mountain_car.rtl -o build/delta.json
	$(BIN)/ratlec build/delta.json -o build/delta.svg
	$(BIN)/ratle-run --apply build/delta.json

schema: .venv/installed
	$(BIN)/python -c "import ratle_ir.files as f; print(f.schema(), end=str())" > ir_schemas/delta.schema.json

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest -n 2

.venv-peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

.PHONY: test-sb3
test-sb3: .venv-peers/installed
	.venv-peers/bin/pip install --quiet --editable .
	.venv-peers/bin/python -m tests.runtime.check_sb3

.PHONY: test-browser teach-libraries

test-browser: .venv/installed
	tools/install-chromium $(BIN)/playwright
	$(BIN)/pytest tests/browser

# Rebuilds the teaching page's editor and chart. Only this needs Node.js.
teach-libraries:
	cd tools/teach-libraries && npm ci && node build.js ../../runtime/ratle/teach/static/vendor

.PHONY: bench-explaining
bench-explaining: .venv/installed
	$(BIN)/python -m benchmarks.explaining

# Over two hours of CPU. Delete build/bench to measure afresh.
.PHONY: bench
bench: .venv/installed .venv-peers/installed
	$(BIN)/python -m benchmarks.advice

.PHONY: thesis
thesis: .venv/installed
	$(BIN)/python -m benchmarks.thesis.speed
	$(BIN)/python -m benchmarks.thesis.run
	$(BIN)/python -m benchmarks.thesis.report
