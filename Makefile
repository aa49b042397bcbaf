# A short front for CMake. CONTRIBUTING.md describes the targets.
BUILD ?= build
PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)
COMPILE = cmake --build $(BUILD) -j $(JOBS)
PYTEST = BERTH_BIN=$(abspath $(BUILD))/bin $(PYTHON) -m pytest -q

.PHONY: all demo manual install deb clean lint lint-deep format bench fuzz test test-sanitized
.PHONY: test-clients test-peer test-kube test-standby test-faults test-planted test-nvml
.PHONY: test-traces test-bounds test-cgroup2 test-package test-jittered

all:
	@tools/need build
	@test -f $(BUILD)/build.ninja || cmake -S . -B $(BUILD) -G Ninja -DBERTH_TESTS=OFF $(CMAKE_FLAGS)
	@$(COMPILE)

demo: all
	@examples/demo $(BUILD)/bin

$(BUILD)/.with-tests: | all
	@tools/need test
	@cmake -B $(BUILD) -DBERTH_TESTS=ON && touch $@

test: all manual $(BUILD)/.with-tests
	@tools/need test
	@tools/need-conda $(BUILD)/clients python submitit dask-jobqueue || true
	@$(COMPILE) --target unit-tests
	ASAN_OPTIONS=detect_leaks=1 ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure
	$(PYTEST) -n 4 tests/e2e

# Any report fails it, also one from a daemon or a job whose test passed.
SANITIZED = $(BUILD)/sanitized
test-sanitized:
	@rm -rf $(SANITIZED)/reports && mkdir -p $(SANITIZED) && mkdir -m 1777 $(SANITIZED)/reports
	@ln -sfn ../clients $(SANITIZED)/clients
	@status=0; $(MAKE) test BUILD=$(SANITIZED) CMAKE_FLAGS=-DBERTH_SANITIZE=ON || status=1; \
		! grep -r '' $(SANITIZED)/reports && exit $$status

# The library is copied to where the tests' other users can read it.
test-jittered: all manual $(BUILD)/.with-tests
	@$(COMPILE) --target unit-tests jitter
	copy=$$(mktemp --suffix=.so) && trap 'rm $$copy' EXIT && \
		install -m 644 $(BUILD)/tests/unit/libjitter.so $$copy && \
		LD_PRELOAD=$$copy $(PYTEST) -n 10 tests/e2e

test-clients: all
	@tools/need test
	@tools/need clients
	@tools/need-conda $(BUILD)/clients python submitit dask-jobqueue
	BERTH_ALL_CLIENTS=1 $(PYTEST) -n 4 \
		tests/e2e/test_clients.py tests/e2e/test_mpi.py tests/e2e/test_client_calls.py

test-peer: all
	@tools/need test
	@tools/need peer
	COMPARE_WITH_SLURM=1 $(PYTEST) -rs -n 2 -k slurm \
		tests/e2e/test_client_calls.py tests/e2e/test_priority.py

test-kube: all
	@tools/need-kube $(BUILD)
	KUBE_BIN=$(abspath $(BUILD))/kube/bin $(PYTEST) tests/kube

test-standby: all
	@tools/need test
	$(PYTEST) -n 2 tests/standby

FIRST ?= 1
SEEDS ?= 100000
test-faults: $(BUILD)/.with-tests
	@$(COMPILE) --target faults
	$(BUILD)/tests/faults/faults --first $(FIRST) --seeds $(SEEDS) --keep-going

test-planted: $(BUILD)/.with-tests
	@tools/need test
	@$(COMPILE) --target faults planted-bugs
	tests/faults/hunt $(BUILD)/tests/faults

test-nvml:
	@tools/need-conda $(BUILD)/nvml --no-deps cuda-nvml-dev
	tools/check-nvml $(BUILD)/nvml/targets/*/include/nvml.h

test-traces: all
	@tools/need test
	BERTH_LONG_TESTS=1 $(PYTEST) -rs -n $(JOBS) tests/e2e/test_sim_public.py

test-bounds: all
	@tools/need test
	BERTH_LONG_TESTS=1 $(PYTEST) -n 2 tests/e2e/test_bounds.py

test-cgroup2: all $(BUILD)/.with-tests
	@tools/need test
	@tools/need cgroup2
	@$(COMPILE) --target cgroup_test_step
	tests/cgroup2/run $(BUILD)

FUZZ_SECONDS ?= 60
fuzz:
	@tools/need build
	@tools/need test
	@tools/need fuzz
	@test -f $(BUILD)/fuzz/build.ninja || CC=clang cmake -S . -B $(BUILD)/fuzz -G Ninja -DBERTH_FUZZ=ON
	@cmake --build $(BUILD)/fuzz -j $(JOBS) --target fuzzers
	tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

lint: all $(BUILD)/.with-tests
	@tools/need lint
	tools/lint $(BUILD)

lint-deep:
	ANALYSER_STEPS=225000 $(MAKE) lint

format:
	@tools/need lint
	git ls-files -co --exclude-standard '*.[ch]' | xargs clang-format -i

bench: all
	@tools/need bench
	bench/run $(BUILD)
	bench/containment $(BUILD) >$(BUILD)/bench/containment.json
	@cat $(BUILD)/bench/containment.json
	bench/pages $(BUILD) >$(BUILD)/bench/pages.json
	@cat $(BUILD)/bench/pages.json
	bench/watching $(BUILD) >$(BUILD)/bench/watching.json
	@cat $(BUILD)/bench/watching.json
	bench/standby $(BUILD) >$(BUILD)/bench/standby.json
	@cat $(BUILD)/bench/standby.json
	@$(COMPILE) --target archive crowd planner
	bench/scale $(BUILD) >$(BUILD)/bench/scale.json
	@cat $(BUILD)/bench/scale.json
	$(BUILD)/bench/planner >$(BUILD)/bench/planner.json
	@cat $(BUILD)/bench/planner.json
	bench/kube $(BUILD) >$(BUILD)/bench/kube.json
	@cat $(BUILD)/bench/kube.json

manual: all
	@tools/need manual
	@$(COMPILE) --target manual

# COMPONENT=berth leaves out Slurm's command names.
install: manual
	umask 022 && cmake --install $(BUILD) --prefix "$$(realpath -ms "$(PREFIX)")" $(COMPONENT:%=--component %)

deb: manual
	@tools/need deb
	cd $(BUILD) && rm -f berth*.deb && umask 022 && cpack $(if $(MAINTAINER),-D "CPACK_PACKAGE_CONTACT=$(MAINTAINER)")

test-package: deb
	@tools/need package
	tests/package/run $(BUILD)

clean:
	rm -rf $(BUILD)
