# A thin layer over CMakePresets.json. Each target first installs what it needs and is missing.
# Under `make -j`, what only computes runs at a low priority, and so fills the time in which tests wait.
.PHONY: build test test-lab test-lab-long lint demo kubernetes clean help
.PHONY: build-packages test-tools release-tests sanitize-tests run-release-tests run-sanitize-tests lab-image
MAKEFLAGS += --no-print-directory

with_tools := scripts/setup-kubernetes scripts/setup-sshd scripts/setup-ci-tools
long_scenarios := $(filter-out %/replace %/upgrade,$(wildcard tests/lab/scenarios/*))

build: build/build.ninja  ## Build the optimised program, build/repool
	cmake --build --preset release --target repool

test: run-release-tests run-sanitize-tests  ## Run all tests that need no root

test-lab: $(quick_scenarios:%=scenario-%)  ## As root: build, replace and upgrade real clusters over SSH

test-lab-long: $(long_scenarios:%=scenario-%)  ## As root: the lab's other scenarios

lint:  ## Run clang-format, shellcheck and clang-tidy
	@scripts/setup-packages build lint
	nice -n 19 scripts/lint

demo: build-packages kubernetes build  ## Replace a node pool past a lock, in a sandbox
	@PATH="$$PWD/build:$$PATH" scripts/setup-kubernetes scripts/demo

kubernetes:  ## Install the binaries that `repool sandbox` needs
	@scripts/setup-kubernetes

clean:  ## Delete all that was built
	rm -rf build

help:  ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

build-packages:
	@scripts/setup-packages build

test-tools: kubernetes
	@scripts/setup-packages build test
	@$(with_tools)

# After `build`, since one folder takes one Ninja at a time.
release-tests: build
	nice -n 12 cmake --build --preset release --target apply_test e2e_test secrets_test

# Six control planes need both cores, so no other test runs beside them.
release-ctest: test-tools release-tests $(if $(filter test-lab,$(MAKECMDGOALS)),lab-replace)
	$(with_tools) ctest --preset release

sanitize-tests: build/sanitize/build.ninja
	nice -n 15 cmake --build --preset sanitize --target tests

test: release-ctest sanitize-tests  ## Run all tests that need no root, also under ASan and UBSan
	$(with_tools) ctest --preset sanitize

test-lab: lab-replace  ## As root: build, replace and upgrade real clusters over SSH
	tests/lab/scenarios/upgrade

test-lab-long: lab-image build  ## As root: the lab's other scenarios
	@status=0; for scenario in $(long_scenarios); do $$scenario || status=1; done; exit $$status

lint:  ## Run clang-format, shellcheck and clang-tidy
	@scripts/setup-packages build lint
	nice -n 19 scripts/lint

demo: build-packages kubernetes build  ## Replace a node pool past a lock, in a sandbox
	@PATH="$$PWD/build:$$PATH" scripts/setup-kubernetes scripts/demo

kubernetes:  ## Install the binaries that `repool sandbox` needs
	@scripts/setup-kubernetes

clean:  ## Delete all that was built
	rm -rf build

help:  ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

build-packages:
	@scripts/setup-packages build

test-tools: kubernetes
	@scripts/setup-packages build test
	@$(with_tools)

# After `build`, since one folder takes one Ninja at a time.
release-tests: build
	nice -n 12 cmake --build --preset release --target apply_test e2e_test secrets_test

# Six control planes need both cores, so no other test runs beside them.
release-ctest: test-tools release-tests $(if $(filter test-lab,$(MAKECMDGOALS)),lab-replace)
	$(with_tools) ctest --preset release

sanitize-tests: build/sanitize/build.ninja
	nice -n 15 cmake --build --preset sanitize --target tests

# If the lab is asked for too, it comes first: side by side, the two would starve each other's API servers.
run-release-tests run-sanitize-tests: run-%-tests: test-tools %-tests $(filter test-lab%,$(MAKECMDGOALS))
	$(with_tools) ctest --preset $*

lab-image:
	@tests/lab/setup

lab-replace: lab-image build
	tests/lab/scenarios/replace

# From then on, Ninja runs CMake again whenever that is needed.
build/build.ninja: CMakePresets.json | build-packages
	cmake --preset release

build/sanitize/build.ninja: CMakePresets.json | build-packages
	cmake --preset sanitize
