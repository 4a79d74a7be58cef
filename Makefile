# With Python 3.11 or later, each target installs what it needs into .venv. Only `make kafka` needs more: Java and Maven.
PYTHON ?= python3
BIN := .venv/bin
JARS := tests/kafka/jars
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint kafka bench faults

demo: .venv/.has-streamnb
	$(BIN)/streamnb demo

test: .venv/.has-test
	$(BIN)/python -m pytest

lint: .venv/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

kafka: $(JARS)/.complete

bench: .venv/.has-bench kafka
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)")

faults: .venv/.has-test kafka
	$(BIN)/python -m tests.faults --long

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: name one with PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/.has-streamnb: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.has-test .venv/.has-bench: .venv/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@ .venv/.has-streamnb

# Emptied first: the jars of an earlier version would stay on the class path.
$(JARS)/.complete: tests/kafka/pom.xml
	rm -rf $(JARS)
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=jars
	@touch $@
