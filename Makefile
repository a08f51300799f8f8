# make          build/drover, and the CUDA plug-in where there is nvcc
# make test     the tests                 make demo     train and align real speech
# make lint     format and static checks  make bundle   a relocatable archive for GPU nodes
#
# SANITIZE=1 builds under ASan and UBSan in build/sanitize. WERROR=1 makes warnings errors.
# NVCC= (empty) leaves out the plug-in. CUDA_ARCHS lists its targets.

BUILD := $(if $(SANITIZE),build/sanitize,build)
JOBS ?= $(shell nproc)

.PHONY: all test demo lint format bundle clean

# Each entry point first installs missing packages, since pkg-config's answers depend on them.
COMPILE := $(MAKE) --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(JOBS)) \
	-f scripts/compile.mk BUILD=$(BUILD)

all:
	@scripts/install-packages build
	@+$(COMPILE) program

test:
	@scripts/install-packages build test
	@+$(COMPILE) program tests
	@scripts/run-tests $(BUILD)

demo:
	@scripts/install-packages build demo
	@+$(COMPILE) program
	recipes/demo/prepare $(BUILD)/demo
	$(BUILD)/drover run $(BUILD)/demo/recipe.yaml --out $(BUILD)/demo/out

lint:
	@scripts/install-packages build test lint
	@scripts/check-includes
	@+$(COMPILE) lint

format:
	@scripts/install-packages lint
	@+$(COMPILE) format

bundle:
	@scripts/install-packages build test bundle
	@+$(COMPILE) program tests
	@scripts/make-bundle $(BUILD)

clean:
	rm -rf build
