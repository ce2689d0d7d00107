# A thin layer over CMakePresets.json. Each target first installs what it needs and is missing.
# Under `make -j`, what only computes runs at a low priority, and so fills the time in which tests wait.
.PHONY: build install package test test-install test-lab test-lab-long test-threads chaos soak fuzz simulate workloads
.PHONY: check check-docs docs dev-build tsan-build lint demo bench picture kubernetes clean help
.PHONY: build-packages sanitize-packages test-tools lab-image release-tests sanitize-tests
.PHONY: run-release-tests run-sanitize-tests run-pure-release-tests run-pure-sanitize-tests
MAKEFLAGS += --no-print-directory

# Huge pages save the compilers a little time.
huge_pages := GLIBC_TUNABLES=glibc.malloc.hugetlb=1
with_tools := scripts/setup-kubernetes scripts/setup-sshd scripts/setup-ci-tools scripts/setup-opentofu scripts/setup-promtool scripts/setup-helm
quick_scenarios := $(addprefix tests/lab/scenarios/,replace upgrade)
long_scenarios := $(filter-out $(quick_scenarios),$(wildcard tests/lab/scenarios/*))
# One after the other, since six control planes alone need two cores.
run_each = @status=0; for scenario in $(1); do $$scenario || status=1; done; exit $$status

build: build/build.ninja  ## Build the optimised program, build/repool
	$(huge_pages) cmake --build --preset release --target repool

PREFIX := /usr/local
install: build  ## Install it, with its manual and completion, below DESTDIR and PREFIX
	cmake --install build --prefix "$(PREFIX)"

package: build  ## Make the Debian package, build/repool_VERSION_ARCHITECTURE.deb
	@scripts/setup-packages package
	rm -f build/repool_*.deb
	cpack --config build/CPackConfig.cmake -B build

check: build/dev/build.ninja  ## The quick tier: the unit tests and the layers, with no server
	cmake --build --preset dev --target $(addsuffix _test,model diff apply dispatch manifest report)
	ctest --test-dir build/dev --output-on-failure --parallel 2 --label-regex pure --exclude-regex simulation

test: run-pure-release-tests run-pure-sanitize-tests run-release-tests run-sanitize-tests  ## Run all tests that need no root

PRESET := release
test-install: package kubernetes  ## As root: the package in a clean Debian, the image, and a clone built with PRESET
	@scripts/setup-packages install
	lintian --fail-on error,warning build/repool_*.deb
	tests/e2e/package/clean-root build/repool_*.deb
	tests/e2e/package/clone $(PRESET)

test-lab: lab-image build  ## As root: build, replace and upgrade real clusters over SSH
	$(call run_each,$(quick_scenarios))

test-lab-long: lab-image build  ## As root: the lab's other scenarios
	$(call run_each,$(long_scenarios))

test-threads: export TSAN_OPTIONS := external_symbolizer_path=/usr/bin/addr2line:suppressions=$(CURDIR)/tests/faults/chaos/tsan-suppressions
test-threads: tsan-build test-tools  ## Run the threaded code under ThreadSanitizer
	$(with_tools) ctest --test-dir build/tsan --output-on-failure --parallel 2 --tests-regex '^(support|git|kube|contract)$$'
	REPOOL_PROGRAM=build/tsan/repool scripts/setup-kubernetes python3 -B tests/faults/chaos/threads.py

FIRST := 1
SEEDS := 100000
JOBS := 1
simulate: build/build.ninja  ## Run SEEDS random schedules of faults from seed FIRST, in JOBS processes
	cmake --build --preset release --target simulation_test
	@tests/faults/simulation/run build/simulation_test $(FIRST) $(SEEDS) $(JOBS)

CLUSTERS := 200
workloads: build-packages kubernetes build  ## Replace a pool under CLUSTERS random mixes of workloads from seed FIRST
	@scripts/setup-packages test
	REPOOL_PROGRAM=build/repool scripts/setup-kubernetes python3 -B tests/e2e/workloads/replace.py --first $(FIRST) --seeds $(CLUSTERS)

ROUNDS := 100
SEED := 1
chaos: build-packages kubernetes build  ## Kill racing reconcilers in a sandbox, for ROUNDS rounds from SEED
	@scripts/setup-packages test
	REPOOL_PROGRAM=build/repool scripts/setup-kubernetes python3 -B tests/faults/chaos/rounds.py --rounds $(ROUNDS) --seed $(SEED)

MINUTES := 30
soak: build-packages kubernetes build  ## Run --watch under pushes for MINUTES, and check that it stays flat
	@scripts/setup-packages test
	REPOOL_PROGRAM=build/repool scripts/setup-kubernetes python3 -Bu tests/faults/soak/soak.py --minutes $(MINUTES)

FUZZ_SECONDS := 90
fuzz: build/fuzz/build.ninja  ## Fuzz each reader, or those in READERS, for FUZZ_SECONDS
	cmake --build --preset fuzz --target fuzzer
	@tests/faults/fuzz/run build/fuzz/fuzzer $(FUZZ_SECONDS) $(READERS)

lint:  ## Check the layers, and run clang-format, shellcheck, flake8, mypy and clang-tidy
	@scripts/setup-packages build sanitize lint
	$(huge_pages) nice -n 19 scripts/lint

docs: build  ## Write the generated pages of docs/reference
	python3 -B scripts/docs/reference.py build/repool

# Debian's Python, since that is the one with the Markdown parser.
check-docs: build  ## Check that those pages are up to date, and that all links lead somewhere
	@scripts/setup-packages lint
	/usr/bin/python3 -B -m unittest discover --quiet -s scripts/docs -p '*_test.py'
	/usr/bin/python3 -B scripts/docs/reference.py --check build/repool
	/usr/bin/python3 -B scripts/docs/links.py

demo: build-packages kubernetes build  ## Replace a node pool past a lock, in a sandbox
	@PATH="$$PWD/build:$$PATH" scripts/demo

bench: build-packages kubernetes build  ## Measure beside kubectl; ROWS="drain idle" and RUNS=5 choose what and how often
	@scripts/setup-packages bench
	cmake --build --preset release --target bench_in_memory
	@PATH="$$PWD/build:$$PATH" scripts/setup-kubernetes python3 -Bu tests/bench/bench.py $(RUNS:%=--runs=%) $(ROWS)

picture: build-packages kubernetes build  ## Record a rollout in a sandbox, and draw docs/rollout.svg from it
	@scripts/setup-packages bench
	PATH="$$PWD/build:$$PATH" scripts/setup-kubernetes python3 -B tests/bench/picture.py >build/rollout.svg
	mv build/rollout.svg docs/

kubernetes:  ## Install the binaries that `repool sandbox` needs
	@scripts/setup-kubernetes

clean:  ## Delete all that was built
	rm -rf build

help:  ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

build-packages:
	@scripts/setup-packages build

sanitize-packages:
	@scripts/setup-packages build sanitize

test-tools: kubernetes
	@scripts/setup-packages build package test
	@$(with_tools)

# After `build`, since one folder takes one Ninja at a time.
release-tests: build
	$(huge_pages) nice -n 12 cmake --build --preset release --target e2e_test fleet_test secrets_test simulation_test

sanitize-tests: build/sanitize/build.ninja
	$(huge_pages) nice -n 15 cmake --build --preset sanitize --target tests

dev-build: build/dev/build.ninja  ## Compile each file alone, which shows missing includes
	$(huge_pages) nice -n 19 cmake --build --preset dev --target repool tests

tsan-build: build/tsan/build.ninja
	$(huge_pages) nice -n 19 cmake --build --preset tsan --target repool support_test git_test kube_test contract_test

# The suites that start no server need not wait for the lab, and give way to those that do.
run-pure-release-tests run-pure-sanitize-tests: run-pure-%-tests: %-tests
	nice -n 19 ctest --preset $* --label-regex pure

# If the lab is asked for too, it comes first: side by side, the two would starve each other's API servers.
run-release-tests run-sanitize-tests: run-%-tests: test-tools %-tests $(filter test-lab%,$(MAKECMDGOALS))
	$(with_tools) ctest --preset $* --label-exclude pure

lab-image:
	@tests/lab/setup

# From then on, Ninja runs CMake again whenever that is needed.
build/build.ninja: CMakePresets.json | build-packages
	cmake --preset release

build/sanitize/build.ninja: CMakePresets.json | sanitize-packages
	cmake --preset sanitize --fresh

build/dev/build.ninja: CMakePresets.json | sanitize-packages
	cmake --preset dev --fresh

build/fuzz/build.ninja: CMakePresets.json | sanitize-packages
	cmake --preset fuzz --fresh

build/tsan/build.ninja: CMakePresets.json | sanitize-packages
	cmake --preset tsan --fresh
