PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint pins reference docs

demo: .venv/installed
	$(BIN)/basisline demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

reference: .venv/installed-dev
	$(BIN)/python -m website

# Fails on a broken link or anchor. To read the site: python3 -m http.server -d build/site
docs: reference website/theme/vendor
	$(BIN)/zensical build --clean

website/theme/vendor: website/package.json | .venv/installed-dev
	$(BIN)/npm install --prefix website --no-package-lock --ignore-scripts --no-audit --no-fund
	rm -rf $@ && mkdir $@
	cd website/node_modules && cp -R @mermaid-js/tiny/dist/mermaid.tiny.js katex/dist/fonts \
		katex/dist/katex.min.* katex/dist/contrib/auto-render.min.js ../theme/vendor

# The pinned versions must have wheels for every supported Python and system.
# The site builder, which only developers install, needs 3.11.5.
pins: .venv/installed-dev
	for python in 3.11.5 3.12.0 3.13.0 3.14.0; do for system in x86_64-manylinux_2_28 macos windows; do \
		MACOSX_DEPLOYMENT_TARGET=14.0 $(BIN)/uv pip compile -q pyproject.toml -c constraints.txt \
			--extra dev --only-binary :all: --python-version $$python --python-platform $$system \
			>/dev/null || exit 1; \
	done; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[dev]"
	touch $@ .venv/installed
