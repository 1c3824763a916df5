PYTHON ?= python$(shell cat .python-version)
TEACHER_PYTHON ?= python3.11
VENV := .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

.PHONY: demo test test-all lint bench models motion-models

demo: $(VENV)/base-installed
	$(BIN)/handflow demo
	@echo "In this clone, the command is $(BIN)/handflow"

test: $(VENV)/dev-installed
	$(PYTEST) -m "not slow"

test-all: test
	$(PYTEST) -m slow

lint: $(VENV)/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/dev-installed
	$(BIN)/python benchmarks/run.py

# glibc would otherwise hand every large tensor back to the system, and fault it in again for the next batch.
REBUILD := MALLOC_MMAP_THRESHOLD_=2000000000 MALLOC_TRIM_THRESHOLD_=4000000000 \
	$(BIN)/handflow rebuild --out src/handflow/models --work build/training

models: $(VENV)/rebuild-installed build/training/labels/labels.json
	$(REBUILD) --photos "$(PHOTOS)"

motion-models: $(VENV)/dev-installed
	$(REBUILD)

# MediaPipe's pins clash with ours, and it has no wheel past Python 3.12.
build/training/labels/labels.json:
	@test -d "$(PHOTOS)" || { echo "Give the photos that docs/models.md lists: make models PHOTOS=folder"; exit 1; }
	$(TEACHER_PYTHON) -m venv build/teacher
	build/teacher/bin/python -m pip install --quiet mediapipe==0.10.21
	build/teacher/bin/python scripts/label_photos.py "$(PHOTOS)" $(@D)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/base-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

$(VENV)/rebuild-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev,rebuild]"
	touch $@ $(VENV)/dev-installed
