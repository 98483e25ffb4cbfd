# Installs what is missing, then calls CMake. `make help` lists the targets.

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
ARGS ?=
# The integration tests that take most bytes from outside. Empty runs them all, which takes long.
SANITIZED ?= http http_rows pg_port cdc_mysql_types schema_registry sink_formats
export JOBS

PYTHON = $$(scripts/fetch.sh python)/bin/python
CTEST = ctest --parallel $(JOBS) --output-on-failure --no-tests=error --test-dir
# These tests mostly wait, so there are more workers than cores.
PYTEST = $(PYTHON) tests/integration/with_kafka.py scripts/pytest.sh -q --dist worksteal \
	-n $$(($(JOBS) < 4 ? 2 * $(JOBS) : 8))

# $(call configure,FOLDER,FLAGS) leaves a folder alone once it is configured, unless asked.
configure = if [ ! -f $(1)/build.ninja ] || [ -n '$(CMAKE_FLAGS)' ]; then \
	cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2) $(CMAKE_FLAGS); fi

.NOTPARALLEL:
.PHONY: all program configured test-tools demo demo-warehouse test test-plain test-sanitized \
	test-threads test-acceptance test-slow lint format bench bench-page fuzz-parsers fuzz-queries \
	fuzz-mutants oracle-expressions \
	oracle-formats oracle-spark oracle-streams oracle-translation package test-packages clean help

all: configured ## Build everything into build/
	cmake --build build --parallel $(JOBS)

configured:
	@scripts/install.sh build
	@$(call configure,build)

program: configured
	cmake --build build --parallel $(JOBS) --target freshet

test-tools:
	@scripts/install.sh python test package
	@printf '%s\n' python kafka prometheus mariadb postgres pgjdbc iceberg | \
		xargs -n 1 -P 3 scripts/fetch.sh >/dev/null

package: all ## Make a .deb and a tarball in build/packages/
	@scripts/install.sh package
	cpack --config build/CPackConfig.cmake

demo: program ## Run the tutorial, live, for 30 seconds
	build/freshet demo --duration 30s $(ARGS)

demo-warehouse: all ## Build a warehouse over a live MariaDB, and correct it; ARGS=--help lists its options
	@scripts/install.sh python
	PYTHONPATH=tests/integration $(PYTHON) sql/warehouse/demo.py $(ARGS)

test: test-sanitized test-plain test-acceptance ## Run every test but the slow ones

test-plain: all test-tools ## Integration tests
	$(PYTEST) -m 'not acceptance' $(ARGS)

test-sanitized: configured test-tools ## Unit, SQL and some integration tests under ASan and UBSan
	@$(call configure,build-asan,-DCMAKE_BUILD_TYPE=Debug -DFRESHET_SANITIZE=ON)
	cmake --build build-asan --parallel $(JOBS)
	$(CTEST) build-asan
	FRESHET_BIN=build-asan/freshet $(PYTEST) -m 'not acceptance' $(SANITIZED:%=tests/integration/test_%.py) $(ARGS)

test-threads: configured test-tools ## Integration tests under ThreadSanitizer; takes long
	@$(call configure,build-tsan,-DCMAKE_BUILD_TYPE=Debug -DFRESHET_TSAN=ON)
	cmake --build build-tsan --parallel $(JOBS)
	FRESHET_BIN=build-tsan/freshet $(PYTEST) $(ARGS)

test-acceptance: all test-tools ## Crashes, outages and load; ARGS=--long for the full sizes
	$(PYTEST) -n $$(($(JOBS) + 1)) -m acceptance $(ARGS)

test-packages: all ## As root: the .deb and the Dockerfile in bare Debian systems, and a build of a clone
	@scripts/install.sh python test package bare
	scripts/pytest.sh -q tests/packages $(ARGS)

test-slow: all test-tools ## Most faults, Spark on the Iceberg tables, and jobs on a Flink cluster
	$(PYTHON) tests/integration/with_kafka.py scripts/pytest.sh --long --timeout 3600 -m slow $(ARGS)

lint: program ## Check format, layering, C, Python and shell
	@scripts/install.sh python lint
	@scripts/lint.sh

format: ## Format the C and Python sources
	@scripts/install.sh python lint
	@scripts/lint.sh --reformat

bench: all test-tools ## Run the benchmark NAME=x; ARGS=--help lists its options
	PYTHONPATH=tests:tests/integration $(PYTHON) -m bench $(NAME) $(ARGS)

bench-page: test-tools ## Put the full runs in build/bench into docs/performance.md
	PYTHONPATH=tests:tests/integration $(PYTHON) -m bench.page

fuzz-parsers: ## Run libFuzzer briefly on each parser; ARGS=600 for ten minutes each
	@scripts/install.sh build fuzz
	scripts/fuzz_parsers.sh $(ARGS)

fuzz-queries: program test-tools ## Compare random dynamic tables with DuckDB; ARGS=--help lists its options
	PYTHONPATH=tests:tests/integration $(PYTHON) -m fuzz.differential $(ARGS)

fuzz-mutants: configured test-tools ## Break six delta rules in turn, and see that fuzzer catch each
	PYTHONPATH=tests:tests/integration $(PYTHON) -m fuzz.differential.mutants $(ARGS)

oracle-formats: test-tools ## Record what Flink writes in each format
	PYTHONPATH=tests:tests/integration $(PYTHON) -m oracle.formats

oracle-expressions: test-tools ## Record Flink's answers to the expressions that are new
	PYTHONPATH=tests:tests/integration $(PYTHON) -m oracle.expressions $(ARGS)

oracle-streams: test-tools ## Record Flink's answers to the streaming scripts that have changed
	PYTHONPATH=tests:tests/integration $(PYTHON) -m oracle.streams $(ARGS)

oracle-translation: program test-tools ## Run on Flink the translations that have changed, and record its rows
	PYTHONPATH=tests:tests/integration $(PYTHON) -m oracle.translation $(ARGS)

oracle-spark: ## Record Spark's answers to the hive and clickzetta dialects' cases
	@scripts/install.sh python test
	. "$$(scripts/fetch.sh spark)/bin/activate" && PYTHONPATH=tests python -m oracle.spark

clean: ## Remove the builds, but not the cache of downloads
	rm -rf build build-asan build-tsan build-fuzz

help: ## List the targets
	@sed -nE 's/^([a-z-]+):.*## (.*)/\1|\2/p' Makefile | awk -F'|' '{printf "%-16s %s\n", $$1, $$2}'
