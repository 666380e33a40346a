MULTIBEAM_FILES := $(wildcard $(addprefix kernels/multibeam/,device/* *.json *.txt))
$(eval $(call embed,multibeam_sources,$(MULTIBEAM_FILES)))
$(eval $(call program,crunchbox-compare,kernels/multibeam/compare_main.c))
$(eval $(call test_program,multibeam-sample,tests/standins/multibeam_sample.c))

# FFTW is under the GPL, so nothing but this benchmark may link it.
$(eval $(call test_program,multibeam-fftw,tests/bench/multibeam_fftw.c))
$(BUILD)/tests/multibeam-fftw: private LDLIBS += -lfftw3f

# Only this file may hold AVX2 instructions: mb_simd_best() asks the CPU before it is called.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
$(addprefix $(BUILD)/,obj/kernels/multibeam/simd/avx2.o tidy/kernels/multibeam/simd/avx2.ok): \
	private ALL_CPPFLAGS += -mavx2 -mfma
endif

.PHONY: multibeam-whole
multibeam-whole: | $(AFTER_SETUP)
multibeam-whole: ## Run whole MultiBeam units, and every replay on every back end (TESTS='-k name')
	@$(MAKE) $(PARALLEL) test-parts
	@PYTHONPATH=tests/system $(PYTHON) -m pytest -v --durations=0 tests/long $(TESTS)

MULTIBEAM_FUZZED := compare cpu findings flatten gamma header payload plan probe records report \
	search tags unit simd/avx2 simd/baseline simd/tables
$(BUILD)/fuzzers/multibeam: $(MULTIBEAM_FUZZED:%=$(BUILD)/obj/kernels/multibeam/%.o) \
	$(call objects,kernels/runtime/threads.c)
