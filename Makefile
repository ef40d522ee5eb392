# Given GCC 16, each target does its own set-up on Debian or Ubuntu: system packages (as root, or
# with sudo) and a Python environment in .venv, where `import restride` then finds this build.
#
#   make demo      normalises a batch of photographs on each device
#   make test      runs the C++ and Python tests
#   make lint      runs clang-format, clang-tidy, ruff and mypy
#   make dist      builds an sdist and a wheel in dist/, and runs the demo from the wheel
#   make sanitize  runs the C++ tests under ASan with UBSan, and under TSan
#   make fuzz      fuzzes the C interface and the IR's verifier
#   make aarch64   builds for 64-bit Arm, and runs the CPU's tests under QEMU

PYTHON ?= python3
BUILD ?= build
VENV ?= .venv
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
# For sanitize and aarch64: the ctest entries to leave out, and a factor for the random cases.
SKIP ?= vulkan_|past_32_bits
CASES ?= 0.1
# libFuzzer's options.
FUZZ ?= -max_total_time=300

BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
SITE = $(shell $(BIN)/python -c "import sysconfig; print(sysconfig.get_path('purelib'))")
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT := $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get -q -y --no-install-recommends
PACKAGES := git ca-certificates python3-dev python3-venv \
            libhwy-dev libgtest-dev libgmock-dev \
            libvulkan-dev glslang-dev glslang-tools spirv-tools
# Lavapipe, which is a Vulkan driver on the CPU, and what checks our use of it and of the package.
TEST_PACKAGES := mesa-vulkan-drivers vulkan-validationlayers spirv-cross pkg-config
CLANG_PACKAGES := clang-22 libclang-rt-22-dev libomp-22-dev llvm-22
# Clang takes its standard library from the GCC that builds the rest.
GCC_LIBRARY = --gcc-install-dir=$(dir $(realpath $(shell $(CXX) -print-libgcc-file-name)))
CXX_FOLDERS := include src python tests bench examples

# Installs those of some packages that this system offers. CMake fetches a library that it lacks.
install = if command -v apt-get >/dev/null && ! dpkg -s $(1) >/dev/null 2>&1; then \
            $(APT) update && \
            $(APT) install $$(apt-cache show $(1) 2>/dev/null | sed -n 's/^Package: //p'); \
          fi

.PHONY: demo test lint dist sanitize fuzz aarch64 configure package clean
.NOTPARALLEL:

demo: $(VENV)/demo.done package
	$(BIN)/python examples/demo.py

# Tests run side by side, so idle threads must not spin.
test sanitize aarch64: export OMP_WAIT_POLICY := passive
# Lavapipe spends far longer optimising a kernel than the tests spend running it.
test sanitize: export GALLIVM_PERF := nopt
test: $(VENV)/test.done package
	$(call install,$(TEST_PACKAGES))
	$(BIN)/cmake --build $(BUILD) -j $(JOBS)
	$(BIN)/ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure
	$(BIN)/pytest -q -n $(JOBS) --maxprocesses 8

lint: $(VENV)/test.done $(VENV)/lint.done configure
	$(call install,clang-format-22 clang-tidy-22 libomp-22-dev)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	find $(CXX_FOLDERS) -regex '.*\.\([ch]\|[ch]pp\|cu\)' | xargs clang-format-22 --dry-run -Werror
	find $(CXX_FOLDERS) -name '*.cpp' | xargs -n 4 -P $(JOBS) \
	  clang-tidy-22 -p $(BUILD) --quiet --extra-arg=$(GCC_LIBRARY)

run_tests = $(BIN)/cmake --build $(1) -j $(JOBS) && RESTRIDE_TEST_CASES=$(CASES) \
            $(BIN)/ctest --test-dir $(1) -j $(JOBS) --output-on-failure -E '$(SKIP)'

# The library must see a failed allocation. LLVM's OpenMP runtime is not instrumented: its Archer
# tool tells TSan how it orders threads, and needs this option.
sanitize: export ASAN_OPTIONS := allocator_may_return_null=1
sanitize: export TSAN_OPTIONS := allocator_may_return_null=1:ignore_noninstrumented_modules=1
sanitize: export OMP_TOOL_LIBRARIES := /usr/lib/llvm-22/lib/libarcher.so
sanitize: export UBSAN_OPTIONS := print_stacktrace=1
# That runtime leaks when a team that it keeps grows, so under ASan it keeps none. Under TSan it
# must keep them: otherwise Archer crashes when several threads start teams at once.
sanitize: configure-address configure-thread
	$(call install,$(TEST_PACKAGES))
	export KMP_HOT_TEAMS_MAX_LEVEL=0 && $(call run_tests,$(BUILD)-address)
	$(call run_tests,$(BUILD)-thread)

# Caches grow from input to input, so leaks are looked for only at exit.
FUZZ_ALWAYS := -timeout=20 -max_len=512 -len_control=0 -detect_leaks=0 -print_funcs=0
fuzz: configure-address
	$(BIN)/cmake --build $(BUILD)-address -j $(JOBS) --target fuzz_c_calls fuzz_programs
	cd $(BUILD)-address/tests/fuzz && mkdir -p c_calls programs && \
	  ./fuzz_c_calls $(FUZZ_ALWAYS) $(FUZZ) c_calls && ./fuzz_programs $(FUZZ_ALWAYS) $(FUZZ) programs

# Debian's cross compiler is too old, so this one is conda-forge's, and needs micromamba.
aarch64: export RESTRIDE_ARM := $(abspath $(VENV))/arm
aarch64: $(VENV)/build.done $(VENV)/arm.stamp
	$(call install,googletest qemu-user)
	$(BIN)/cmake -S . -B $(BUILD)-aarch64 -G Ninja --toolchain cmake/aarch64.cmake \
	  -DFETCHCONTENT_SOURCE_DIR_GOOGLETEST=/usr/src/googletest \
	  -DRESTRIDE_VULKAN=OFF -DRESTRIDE_INSTALL=OFF
	export RESTRIDE_TEST_DEVICES=cpu && $(call run_tests,$(BUILD)-aarch64)

# The wheel carries its libraries, but for libgomp: a second copy would fight PyTorch's for the cores.
dist: $(VENV)/dist.done
	rm -rf dist
	$(BIN)/python -m build --outdir dist/unrepaired
	mv dist/unrepaired/*.tar.gz dist
	$(BIN)/auditwheel repair --exclude 'libgomp.so*' --wheel-dir dist dist/unrepaired/*.whl
	rm -r dist/unrepaired
	clean=$$(mktemp -d) && trap 'rm -r $$clean' EXIT && $(BIN)/python -m venv $$clean && \
	  $$clean/bin/pip install -q dist/*.whl scikit-image && cp examples/demo.py $$clean && \
	  cd $$clean && bin/python demo.py

package: configure
	$(BIN)/cmake --build $(BUILD) -j $(JOBS) --target python_package
	echo "$(abspath $(BUILD))/python" > "$(SITE)/restride.pth"

# The prefix has the ptxas and cuda.h that the tests use, from NVIDIA's Python packages.
configure: $(VENV)/build.done
	$(BIN)/cmake -S . -B $(BUILD) -G Ninja -DRESTRIDE_PYTHON=ON -DPython_EXECUTABLE=$(BIN)/python \
	  -DCMAKE_PREFIX_PATH="$(SITE)/nvidia/cu13" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON

configure-%: $(VENV)/build.done
	$(call install,$(CLANG_PACKAGES))
	$(BIN)/cmake -S . -B $(BUILD)-$* -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 \
	  -DCMAKE_CXX_FLAGS=$(GCC_LIBRARY) -DRESTRIDE_SANITIZE=$* -DRESTRIDE_INSTALL=OFF

# One of pyproject.toml's dependency groups.
$(VENV)/%.done: $(VENV)/system.stamp pyproject.toml
	$(BIN)/pip install -q --group $*
	touch $@

$(VENV)/arm.stamp:
	micromamba create -q -y -c conda-forge -p $(RESTRIDE_ARM)/tools gxx_linux-aarch64
	micromamba create -q -y -c conda-forge -p $(RESTRIDE_ARM)/libraries --platform linux-aarch64 libhwy
	touch $@

$(VENV)/system.stamp: Makefile
	$(call install,$(PACKAGES))
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "pip>=25.1"
	touch $@

clean:
	rm -rf $(BUILD) $(BUILD)-address $(BUILD)-thread $(BUILD)-aarch64 $(VENV) dist
