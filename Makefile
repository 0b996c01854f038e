PYTHON ?= python3
BIN := .venv/bin

.PHONY: schema demo test lint

.venv/plain: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed: .venv/plain
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: .venv/plain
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

# Each requirement `name>=version` of pyproject.toml, at just that version.
.venv-floors/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-floors
	grep -oE '"[A-Za-z0-9_-]+(\[[a-z0-9]+\])?>=[0-9.]+' $< | sed -E 's/"//; s/(\[.*\])?>=/==/' > .venv-floors/floors.txt
	.venv-floors/bin/pip install --quiet --constraint .venv-floors/floors.txt --editable ".[dask,onnx,teach]" \
		hypothesis jsonschema onnxruntime psutil pytest
	touch $@

# The tests that lean most on each library. For all of them: make test-floors FLOOR_TESTS=tests
FLOOR_TESTS ?= tests/ir tests/compiler/test_cli.py tests/compiler/test_diagnostics.py tests/compiler/render \
	$(addprefix tests/runtime/,commands integrations/test_onnx.py kernels report study teach \
		training/checkpoints/test_released.py training/test_recording.py)

# The schema's file is compared with what pydantic writes, and only the newest pydantic writes just that.
.PHONY: test-floors
test-floors: .venv-floors/installed
	.venv-floors/bin/pytest -k "not schema_file_is_current" $(FLOOR_TESTS)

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

# These pick up where they stopped. To measure afresh, delete their file in benchmarks/results.
.PHONY: bench bench-ablations bench-peers
bench: .venv/installed
	$(BIN)/python -m benchmarks.suite run current --half both --conditions all --seeds 0-9
	$(BIN)/python -m benchmarks.suite run current --half both --goals --seeds 0-9
	$(BIN)/python -m benchmarks.suite publish current

bench-ablations: .venv/installed
	for off in prior=0 search=0 imagining=0 exploring=1 condition_rate=0 noise=0 epsilon=0 lookahead=0; do \
		$(BIN)/python -m benchmarks.suite run without-$${off%=*} --conditions rough --seeds 0-1 --set $$off || exit; \
	done
	$(BIN)/python -m benchmarks.suite publish current

bench-peers: .venv-peers/installed
	.venv-peers/bin/pip install --quiet --editable ".[box2d,tasks]"
	.venv-peers/bin/python -m benchmarks.peers run
	.venv-peers/bin/python -m benchmarks.peers run --half tuning --tasks cart_pole_goal --methods rejax-ppo

.PHONY: thesis
thesis: .venv/installed
	$(BIN)/python -m benchmarks.thesis.speed
	$(BIN)/python -m benchmarks.thesis.run
	$(BIN)/python -m benchmarks.thesis.report
