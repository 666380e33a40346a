# libFuzzer. tests/fuzz/NAME.c is a target, seed_NAME.py fills a folder with inputs to start from,
# and NAME.dict, if there is one, lists the words of its format.

FUZZ_TARGETS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 60
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_SUPPORT := $(call objects,$(wildcard tests/fuzz/support/*.c))

# A replayer runs a target once on each file that it is given, so the tests need no libFuzzer.
TEST_PARTS += $(FUZZ_TARGETS:%=$(BUILD)/replayers/%)
$(BUILD)/replayers/%: private LDFLAGS += -Wl,-Map=$@.map
$(BUILD)/replayers/%: $(BUILD)/obj/tests/fuzz/%.o $(FUZZ_SUPPORT) $(BUILD)/libcrunchbox.a
	$(link)

# Instrumenting is slow, so a fuzzer gets only the sources that its replayer's link took.
fuzzed_sources = $(shell grep -oE '$(BUILD)/obj/[^ ()]+\.o' $(BUILD)/replayers/$(1).map | sort -u | \
	sed 's|^$(BUILD)/obj/||; s|^$(BUILD)/|$(FUZZ_BUILD)/|; s|o$$|c|; /support\/replay\.c/d')

$(BUILD)/fuzzers/%: $(call objects,$(FUZZED_SOURCES))
	@mkdir -p $(@D)
	@echo "  LINK $@"
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) -fsanitize=fuzzer $^ $(ALL_LIBS) -o $@

# These run the supervisor itself, with stand-ins for processes and time: see stage/wrap.h.
STAGE_SOURCES := $(wildcard tests/fuzz/stage/*.c)
STAGED := control probes tasks
$(STAGED:%=$(BUILD)/replayers/%): $(call objects,$(STAGE_SOURCES))
$(STAGED:%=$(BUILD)/replayers/%) $(STAGED:%=$(BUILD)/fuzzers/%): private LDLIBS += \
	$(shell awk -F ', *' '/^WRAP/ { print "-Wl,--wrap=" $$2 }' $(STAGE_SOURCES))

.PHONY: fuzz $(FUZZ_TARGETS:%=fuzz-%)
fuzz: | $(AFTER_SETUP)
fuzz: ## Fuzz each parser in tests/fuzz (FUZZ=name picks one) for FUZZ_SECONDS (60), under sanitizers
	@$(if $(filter-out $(FUZZ_TARGETS),$(FUZZ)),$(error FUZZ may name: $(FUZZ_TARGETS)))
	@$(MAKE) $(PARALLEL) test-parts
	@set -e; for name in $(FUZZ); do $(MAKE) fuzz-$$name; done

$(FUZZ_TARGETS:%=fuzz-%): fuzz-%:
	@$(MAKE) $(PARALLEL) BUILD=$(FUZZ_BUILD) CC=clang SANITIZE=1 WERROR= \
		CFLAGS='-g -fsanitize=fuzzer-no-link,float-cast-overflow' \
		FUZZED_SOURCES='$(call fuzzed_sources,$*)' $(FUZZ_BUILD)/fuzzers/$*
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	@PYTHONPATH=tests/system $(PYTHON) tests/fuzz/seed_$*.py $(FUZZ_BUILD)/corpus/$*
	@$(FUZZ_BUILD)/fuzzers/$* -max_total_time=$(FUZZ_SECONDS) -timeout=120 \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) -artifact_prefix=$(FUZZ_BUILD)/$*- \
		$(FUZZ_OPTIONS) $(FUZZ_BUILD)/corpus/$*
