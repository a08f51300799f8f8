# Compiling and linking. The Makefile calls this once the packages are there.

SPEECH_FOLDERS := base compute corpus lexicon graph gmm nnet acoustic exchange
FOLDERS := $(SPEECH_FOLDERS) schemas worker coordinator monitor
PACKAGES := libzmq sqlite3 openblas sndfile soxr yaml-0.1 jansson icu-uc icu-i18n libxxhash \
	zlib libzip libmicrohttpd

CFLAGS ?= -O3 -g
CXXFLAGS ?= -O1
NVCC ?= $(shell command -v nvcc || ls /usr/local/cuda/bin/nvcc 2>/dev/null)
CUDA_KNOWN := $(if $(NVCC),$(shell $(NVCC) --help | grep -o "'sm_[0-9]*'" | tr -dc '0-9\n'))
CUDA_ARCHS ?= $(filter $(CUDA_KNOWN),53 72 75 80 86 87 89 90 100 120)
# GPUs without bfloat16 get the plain plug-in. It is always built, so that it can be tested on any.
OLD_ARCHS := $(filter 50 52 53 60 61 62 70 72 75,$(CUDA_ARCHS))
NEW_ARCHS := $(filter-out $(OLD_ARCHS),$(CUDA_ARCHS))
PLUGINS := $(if $(NVCC),$(BUILD)/libdrover-cuda-plain.so $(if $(NEW_ARCHS),$(BUILD)/libdrover-cuda.so))

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla $(if $(WERROR),-Werror)
CHECKED := $(if $(filter thread,$(SANITIZE)),-fsanitize=thread,-fsanitize=address -fsanitize=undefined)
SANITIZERS := $(if $(SANITIZE),-O1 $(CHECKED) \
	-fno-sanitize-recover=all -fno-omit-frame-pointer) $(if $(FUZZ),-fsanitize=fuzzer-no-link)
# Assertions stay on, though packagers' CPPFLAGS often define NDEBUG.
INCLUDES := -iquote . -D_GNU_SOURCE $(CPPFLAGS) -UNDEBUG \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) libavformat))
# These flags fuse multiplications with additions, but reorder nothing; a loop that may be reordered
# says so with `omp simd`.
C_DIALECT := -std=c11 -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast \
	-Wstrict-prototypes -Wmissing-prototypes
# The program and the shared library are made of the same objects. The library keeps only the
# functions that it can reach, and exports only what api/drover.h marks.
SHAREABLE := -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections
# OpenBLAS and FFmpeg are loaded when they are needed (compute/cpu/blas.h, corpus/audio/ffmpeg.h).
LIBS := $(shell pkg-config --libs $(filter-out openblas,$(PACKAGES)) libxml-2.0) -lfst -ldl -lm -pthread

below = $(sort $(shell find $(1) -name '$(2)'))
LIBRARY_SOURCES := $(call below,$(FOLDERS),*.c) $(call below,$(FOLDERS),*.cc)
CLI_SOURCES := $(call below,cli,*.c)
SUPPORT_SOURCES := $(wildcard tests/support/*.c)
TEST_SOURCES := $(call below,tests,test_*.c)
FUZZ_SOURCES := $(wildcard tests/fuzz/*.c)
SHIM_SOURCES := $(wildcard tests/shims/*.c)
TOOL_SOURCES := $(wildcard bench/*.c)
CUDA_SOURCES := $(wildcard compute/cuda/*.cu)
CUDA_HEADERS := $(wildcard compute/cuda/*.cuh) $(wildcard compute/*.h) base/error.h \
	base/host_device.h base/system/kernel_table.h base/random.h
HOST_SOURCES := $(LIBRARY_SOURCES) $(CLI_SOURCES) $(SUPPORT_SOURCES) $(TEST_SOURCES) \
	$(FUZZ_SOURCES) $(SHIM_SOURCES) $(TOOL_SOURCES) $(wildcard api/*.c)
HEADERS := $(call below,$(FOLDERS) api cli tests,*.h) $(wildcard compute/cuda/*.cuh)

SCRIPTS := $(filter-out %.mk,$(wildcard scripts/*)) $(wildcard bench/*.sh) .ci/run \
	$(filter-out %.yaml,$(wildcard recipes/*/*))

objects = $(1:%=$(BUILD)/obj/%.o)
LINK = @echo "link $@"; mkdir -p $(@D); $(CXX) $(SANITIZERS) $(LDFLAGS) -o $@ $^

.PHONY: program tests fuzzers lint format
.SECONDARY:
.DELETE_ON_ERROR:

program: $(BUILD)/drover $(BUILD)/recipes $(BUILD)/models $(PLUGINS) $(TOOL_SOURCES:%.c=$(BUILD)/%)
tests: $(TEST_SOURCES:%.c=$(BUILD)/%) $(addprefix $(BUILD)/shims/,nfs.so libcuda.so.1 libcublasLt.so.99)
fuzzers: $(FUZZ_SOURCES:%.c=$(BUILD)/%)

$(BUILD)/libdrover.a: $(call objects,$(LIBRARY_SOURCES))
	@rm -f $@; $(AR) qcs $@ $^

$(BUILD)/drover: $(call objects,$(CLI_SOURCES)) $(BUILD)/libdrover.a
	$(LINK) $(LIBS)

$(BUILD)/recipes $(BUILD)/models:
	@mkdir -p $(@D); ln -sfnr $(@F) $@

$(BUILD)/bench/%: $(BUILD)/obj/bench/%.c.o $(BUILD)/libdrover.a
	$(LINK) $(LIBS)

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.c.o $(call objects,$(SUPPORT_SOURCES)) $(BUILD)/libdrover.a
	$(LINK) $(LIBS) -lcmocka

include scripts/library.mk

# Libraries that tests put in place of the system's.
$(BUILD)/shims/nfs.so: tests/shims/nfs.c
$(BUILD)/shims/libcublasLt.so.99: tests/shims/cublas.c
$(BUILD)/shims/libcuda.so.1: tests/shims/driver.c $(wildcard compute/cpu/*.c) base/error.c \
	base/memory.c base/buffer.c base/progress.c $(wildcard compute/*.h)
# It is compiled as the program is, so that its sums are rounded alike.
$(BUILD)/shims/libcuda.so.1: SHIM_FLAGS := $(SANITIZERS) -ldl -lm -pthread
$(BUILD)/shims/%:
	@echo "cc   $@"; mkdir -p $(@D)
	@$(CC) $(C_DIALECT) $(INCLUDES) $(WARNINGS) $(CFLAGS) -shared -fPIC -Wl,-soname,$(@F),-z,defs \
		-o $@ $(filter %.c,$^) $(SHIM_FLAGS)

$(BUILD)/tests/fuzz/%: LDFLAGS += -fsanitize=fuzzer

# At -O3, GCC 12 for aarch64 crashes on one of the tests' own sums.
$(BUILD)/obj/tests/%.o: CFLAGS += -O2

# cmocka hands every test a state, which most do not use.
$(BUILD)/obj/tests/%.o $(BUILD)/shims/% $(BUILD)/tidy/tests/%.ok: WARNINGS += -Wno-unused-parameter

$(BUILD)/obj/%.c.o: %.c scripts/compile.mk
	@echo "cc   $<"; mkdir -p $(@D)
	@$(CC) $(C_DIALECT) $(INCLUDES) $(WARNINGS) $(CFLAGS) $(SHAREABLE) $(SANITIZERS) -MMD -MP -c -o $@ $<

XML_SOURCES := corpus/labels/export_eaf.c corpus/transcripts/elan.c corpus/transcripts/markup.c
$(call objects,$(XML_SOURCES)) $(XML_SOURCES:%=$(BUILD)/tidy/%.ok): \
	INCLUDES += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libxml-2.0))

# This one runs for every utterance.
$(BUILD)/obj/graph/fst/transducer.cc.o: CXXFLAGS += -O2

$(BUILD)/obj/%.cc.o: %.cc scripts/compile.mk
	@echo "c++  $<"; mkdir -p $(@D)
	@$(CXX) -std=c++17 $(INCLUDES) $(WARNINGS) $(CXXFLAGS) $(SHAREABLE) -MMD -MP -c -o $@ $<

# The assembler includes these, unseen by the compiler's dependency list.
$(BUILD)/obj/schemas/migrations.c.o: $(wildcard schemas/sql/*.sql)
$(BUILD)/obj/schemas/recipe/recipe_schema.c.o: docs/recipe.md
$(BUILD)/obj/monitor/page.c.o: $(wildcard monitor/page/*)

# Native code for each target, and PTX for later cards. Hopper's own instructions (90a) came with
# CUDA 12, though 11.8 knows 90.
HOPPER := $(if $(and $(NVCC),$(shell $(NVCC) --version | grep 'release 11\.')),90,90a)
gencode = $(foreach arch,$(patsubst 90,$(HOPPER),$(1)),-gencode arch=compute_$(arch),code=sm_$(arch)) \
	-gencode arch=compute_$(firstword $(1)),code=compute_$(firstword $(1))
FAST_TARGETS := $(call gencode,$(NEW_ARCHS))
PLAIN_TARGETS := $(call gencode,$(or $(OLD_ARCHS),$(firstword $(NEW_ARCHS))))
NVCC_FLAGS := -O3 -I. -Xcompiler -fPIC,-fvisibility=hidden,-Wall -Wno-deprecated-gpu-targets \
	$(if $(WERROR),-Werror all-warnings -Xcompiler -Werror) $(NVCCFLAGS)

$(BUILD)/obj/%.cu.o: %.cu $(CUDA_HEADERS)
	@echo "nvcc $<"; mkdir -p $(@D)
	@$(NVCC) -std=c++17 $(NVCC_FLAGS) $(FAST_TARGETS) -c -o $@ $<

$(BUILD)/obj/%.cu.plain.o: %.cu $(CUDA_HEADERS)
	@echo "nvcc $< (plain)"; mkdir -p $(@D)
	@$(NVCC) -std=c++14 -DPLAIN $(NVCC_FLAGS) $(PLAIN_TARGETS) -c -o $@ $<

$(BUILD)/libdrover-cuda.so: $(call objects,$(CUDA_SOURCES))
	@echo "link $@"
	@$(NVCC) -shared $(NVCC_FLAGS) $(FAST_TARGETS) -o $@ $^ -lcublasLt -ldl

$(BUILD)/libdrover-cuda-plain.so: $(call objects,$(CUDA_SOURCES:%=%.plain))
	@echo "link $@"
	@$(NVCC) -shared $(NVCC_FLAGS) $(PLAIN_TARGETS) -o $@ $^ -lcublas

lint: $(HOST_SOURCES:%=$(BUILD)/tidy/%.ok)
	clang-format --dry-run --Werror $(HOST_SOURCES) $(CUDA_SOURCES) $(HEADERS)
	shellcheck -x -P SCRIPTDIR $(SCRIPTS)

# The analyser follows each function's paths up to this budget. Its own default, 225000, takes three times as long.
TIDY_NODES ?= 75000

$(BUILD)/tidy/%.ok: % $(HEADERS) .clang-tidy
	@echo "tidy $<"; mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(if $(filter %.cc,$<),-std=c++17,$(C_DIALECT)) $(INCLUDES) \
		$(WARNINGS) -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)
	@touch $@

format:
	@clang-format -i $(HOST_SOURCES) $(CUDA_SOURCES) $(HEADERS)

-include $(if $(wildcard $(BUILD)/obj),$(call below,$(BUILD)/obj,*.d))
