# libdrover. compile.mk includes this.

SONAME := libdrover.so.0
API_SOURCES := $(filter-out api/example.c,$(wildcard api/*.c))
API_PARTS := $(call objects,$(API_SOURCES)) $(BUILD)/libspeech.a
# Only the libraries that the linked code calls are recorded as needed.
API_LIBS := -Wl,--as-needed $(LIBS)

program: $(BUILD)/libdrover.so

$(BUILD)/libspeech.a: $(call objects,$(call below,$(SPEECH_FOLDERS),*.c))
	@rm -f $@; $(AR) qcs $@ $^

# The version script also hides the names that the linker and `target_clones` make.
$(BUILD)/$(SONAME): $(API_PARTS) api/drover.map
	@echo "link $@"
	@$(CC) -shared $(SANITIZERS) $(LDFLAGS) -o $@ $(API_PARTS) $(API_LIBS) \
		-Wl,-soname,$(SONAME),--version-script,api/drover.map,--gc-sections,--wrap,__assert_fail,-z,defs

$(BUILD)/libdrover.so: $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@

# These need nothing above the library, so a build for ThreadSanitizer is small.
$(BUILD)/tests/api/%: $(BUILD)/obj/tests/api/%.c.o \
	$(call objects,tests/support/testing.c tests/support/speech.c) $(API_PARTS)
	$(LINK) $(API_LIBS) -lcmocka

$(BUILD)/tidy/api/example.c.ok: INCLUDES += -I api
