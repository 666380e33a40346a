# libFuzzer. tests/fuzz/NAME.c is a target, and seed_NAME.py gives it a corpus to start from.
# Instrumenting is slow, so each part names the objects that its target needs besides base/.

FUZZ_SECONDS ?= 60
FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))

$(BUILD)/fuzzers/%: private LDFLAGS += -fsanitize=fuzzer
$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(call objects,$(wildcard supervisor/base/*.c))
	@mkdir -p $(@D)
	@echo "  LINK $@"
	@$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(ALL_LIBS) -o $@

.PHONY: fuzz
fuzz: | $(AFTER_SETUP)
fuzz: ## Fuzz each parser in tests/fuzz for FUZZ_SECONDS (60), under sanitizers
	@$(MAKE) $(PARALLEL) test-parts
	@$(MAKE) $(PARALLEL) BUILD=$(BUILD)/fuzz CC=clang SANITIZE=1 WERROR= \
		CFLAGS='-g -fsanitize=fuzzer-no-link,float-cast-overflow' \
		$(addprefix $(BUILD)/fuzz/fuzzers/,$(FUZZERS))
	@set -e; for name in $(FUZZERS); do \
		corpus=$(BUILD)/fuzz/corpus/$$name; \
		mkdir -p $$corpus; \
		PYTHONPATH=tests/system $(PYTHON) tests/fuzz/seed_$$name.py $$corpus; \
		$(BUILD)/fuzz/fuzzers/$$name -max_total_time=$(FUZZ_SECONDS) -timeout=120 \
			-artifact_prefix=$(BUILD)/fuzz/ $$corpus; \
	done
