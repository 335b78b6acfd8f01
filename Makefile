PYTHON ?= python3
BIN := .venv/bin
BUILD_INPUTS := pyproject.toml $(wildcard setup.py cffi_build/*.*)
# One more than the cores, since tests over serial spend much of their time waiting.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: run test fit ports
run: .venv/installed
	$(BIN)/modemtune hil

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n $(WORKERS) --dist worksteal

fit: .venv/installed
	$(BIN)/python tools/fit_link.py
	$(BIN)/python tools/fit_irsa.py model
	$(BIN)/python tools/fit_irsa.py policy

# Cross-compiles the C simulator, and compares its results on other systems with this one's.
ports: .venv/installed-ports
	$(BIN)/python tools/check_ports.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

# For Debian and Ubuntu on x86-64. Zig is here for its Clang, which carries macOS's headers.
.venv/installed-ports: | $(BIN)/python
	$(AS_ROOT) apt-get update -qq
	$(AS_ROOT) apt-get install -qq --no-install-recommends gcc libc6-dev qemu-user wine wine64 \
		gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-mingw-w64-x86-64-win32
	$(BIN)/python -m pip install --quiet ziglang
	touch $@
