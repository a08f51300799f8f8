# make          build/drover, build/libdrover.so, and the CUDA plug-in where there is nvcc
# make test     the tests                 make demo     align real speech, and train on it
# make lint     format and static checks  make bundle   a relocatable archive for GPU nodes
# make races    the library's test under ThreadSanitizer
# make fuzz     libFuzzer on every parser (FUZZERS), for FUZZ_SECONDS each
# make install  below PREFIX (/usr/local), within any DESTDIR
# make deb      a package for this release of Debian or Ubuntu
# make wheel    a Python wheel            make conda    a conda package (CONDA_CUDA=13.0 for GPUs)
# make dist     an archive of the source, as last committed
#
# SANITIZE=1 builds under ASan and UBSan in build/sanitize. WERROR=1 makes warnings errors.
# NVCC= (empty) leaves out the plug-in. CUDA_ARCHS lists its targets.
# CC, CXX, CPPFLAGS, CFLAGS, CXXFLAGS, LDFLAGS and PKG_CONFIG_PATH have their usual meanings.

BUILD := $(if $(SANITIZE),build/sanitize,build)
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*DROVER_VERSION "\(.*\)"/\1/p' base/version.h)
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 300
FUZZERS ?= messages artifacts corpora models audio lexicon text textgrid elan chat subtitles \
	whisper-json whisper-tsv segments scp table recipe ctm arpa
PYTHON_SOURCES := api/python bench packaging tests

# The active conda environment supplies the libraries if it was made for that. libmicrohttpd is the
# sign, since other environments, such as MFA's, hold many of the rest.
ifneq ($(and $(CONDA_PREFIX),$(wildcard $(CONDA_PREFIX)/include/microhttpd.h)),)
export USES_CONDA := 1
export PKG_CONFIG_PATH := $(CONDA_PREFIX)/lib/pkgconfig$(if $(PKG_CONFIG_PATH),:$(PKG_CONFIG_PATH))
# conda-forge's xxHash lacks the dispatcher that the system's headers may declare.
export CPPFLAGS += -isystem $(CONDA_PREFIX)/include -DXXH_DISPATCH_DISABLE_REPLACE
export LDFLAGS += -L$(CONDA_PREFIX)/lib -Wl,-rpath,$(CONDA_PREFIX)/lib
endif

.PHONY: all test races demo lint format fuzz bundle install deb wheel wheel-files conda dist clean

# Each entry point first installs missing packages, since pkg-config's answers depend on them.
COMPILE := $(MAKE) --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(JOBS)) \
	-f scripts/compile.mk BUILD=$(BUILD)

all:
	@scripts/install-packages build
	@+$(COMPILE) program

test:
	@scripts/install-packages build test
	@+$(COMPILE) program tests
	@if scripts/install-packages demo; then recipes/demo/prepare $(BUILD)/demo; \
		else echo "The demo's recordings could not be installed, so their tests will be skipped."; fi
	@scripts/install-venv || echo "PyPI's packages could not be installed, so their tests will be skipped."
	@scripts/run-tests $(BUILD)
ifndef SANITIZE
	@[ ! -f build/venv/requirements.txt ] || build/venv/bin/python -B -m pytest -q -p no:cacheprovider tests/python
endif

races:
	@scripts/install-packages build test
	@+$(COMPILE) BUILD=build/thread SANITIZE=thread CFLAGS=-g1 build/thread/tests/api/test_library
	DROVER_DOCS=docs setarch -R build/thread/tests/api/test_library

demo:
	@scripts/install-packages build demo
	@+$(COMPILE) program
	recipes/demo/prepare $(BUILD)/demo
	$(BUILD)/drover align $(BUILD)/demo/talk.wav $(BUILD)/demo/talk-out --model english
	$(BUILD)/drover run $(BUILD)/demo/recipe.yaml --out $(BUILD)/demo/out || [ $$? -eq 3 ]

lint:
	@scripts/install-packages build test lint
	@scripts/check-includes
	@scripts/install-venv
	build/venv/bin/ruff check --no-cache $(PYTHON_SOURCES)
	build/venv/bin/ruff format --no-cache --check $(PYTHON_SOURCES)
	build/venv/bin/mypy --strict --cache-dir build/mypy api/python $(wildcard bench/*.py packaging/*.py)
	grep -qx '  version: $(VERSION)' packaging/conda/recipe.yaml  # must match base/version.h
	@+$(COMPILE) lint

format:
	@scripts/install-packages lint
	@+$(COMPILE) format

fuzz:
	@scripts/install-packages build test fuzz
	@+$(COMPILE) BUILD=build/fuzz SANITIZE=1 FUZZ=1 CC=clang CXX=clang++ fuzzers
	for name in $(FUZZERS); do \
		case $$name in messages | artifacts | corpora | models) program=$$name ;; *) program=inputs ;; esac; \
		mkdir -p build/fuzz/inputs/$$name && \
		PARSER=$$name TMPDIR=/dev/shm build/fuzz/tests/fuzz/$$program \
			build/fuzz/inputs/$$name/ -max_total_time=$(FUZZ_SECONDS) -timeout=60 \
			-artifact_prefix=build/fuzz/$$name- || exit; \
	done

bundle:
	@scripts/install-packages build test bundle
	@+$(COMPILE) program tests
	@scripts/make-bundle $(BUILD)

install: all
	@scripts/install $(BUILD) "$(PREFIX)" "$(DESTDIR)"

deb: all
	@scripts/install-packages deb
	@scripts/make-deb $(BUILD)

# pip calls packaging/wheel_hook.py, which makes wheel-files.
wheel: all
	@scripts/install-packages venv bundle
	@rm -f build/drover-*.whl
	python3 -m venv build/pip
	build/pip/bin/pip wheel --verbose --no-deps --wheel-dir build .

wheel-files: all
	@scripts/install-packages bundle
	@scripts/make-wheel-files $(BUILD)

conda:
	@mkdir -p build/conda
	rattler-build build --recipe packaging/conda --output-dir build/conda --channel conda-forge \
		$(if $(CONDA_CUDA),--variant cuda_compiler_version=$(CONDA_CUDA))

dist:
	@mkdir -p build
	git archive --prefix=drover-$(VERSION)/ -o build/drover-$(VERSION).tar.gz HEAD

clean:
	rm -rf build
