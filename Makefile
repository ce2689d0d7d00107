# A thin layer over CMakePresets.json. Each target first installs what it needs and is missing.
.PHONY: build test lint demo kubernetes clean help build-packages test-packages
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

build: build/build.ninja  ## Build the optimised program, build/repool
	cmake --build --preset release --target repool

test: test-packages kubernetes build/build.ninja build/sanitize/build.ninja  ## Run all tests, also under ASan and UBSan
	cmake --build --preset release --target repool tests
	cmake --build --preset sanitize --target tests
	scripts/setup-kubernetes scripts/setup-sshd scripts/setup-ci-tools ctest --preset release
	scripts/setup-kubernetes scripts/setup-sshd scripts/setup-ci-tools ctest --preset sanitize

lint:  ## Run clang-format, shellcheck and clang-tidy
	@scripts/setup-packages build lint
	scripts/lint

demo: build-packages kubernetes build  ## Replace a node pool past a lock, in a sandbox
	@PATH="$$PWD/build:$$PATH" scripts/setup-kubernetes scripts/demo

kubernetes:  ## Install the binaries that `repool sandbox` needs
	@scripts/setup-kubernetes

clean:  ## Delete all that was built
	rm -rf build

help:  ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-11s %s\n", $$1, $$2 }' Makefile

build-packages:
	@scripts/setup-packages build

test-packages:
	@scripts/setup-packages build test
	@scripts/setup-sshd
	@scripts/setup-ci-tools

# From then on, Ninja runs CMake again whenever that is needed.
build/build.ninja: CMakePresets.json | build-packages
	cmake --preset release

build/sanitize/build.ninja: CMakePresets.json | build-packages
	cmake --preset sanitize
