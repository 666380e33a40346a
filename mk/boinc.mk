LIBRARIES += expat libmd
$(eval $(call program,crunchbox-boinc,boinc/host/main.c))
$(eval $(call program,crunchbox-import,boinc/import/main.c))

# libboinc-app is optional. Without it there is no BOINC application, and no test runs a client.
ifneq ($(wildcard /usr/include/boinc/boinc_api.h),)
$(eval $(call test_program,boinc-sleeper,tests/standins/boinc/sleeper.c))
$(eval $(call program,crunchbox-boinc-collatz,boinc/app/collatz.c))
$(BUILD)/tests/boinc-sleeper $(BUILD)/bin/crunchbox-boinc-collatz: LDLIBS += -lboinc_api -lboinc

# The folder that a profile's app_info points into.
programs test-parts: $(BUILD)/boinc-collatz/app_info.xml
$(BUILD)/boinc-collatz/app_info.xml: boinc/app/app_info.xml $(BUILD)/bin/crunchbox-boinc-collatz
	@mkdir -p $(@D)
	@cp $^ $(@D)
else
SEPARATE_SOURCES += boinc/app/app.c boinc/app/collatz.c
NOT_TIDIED += boinc/app/app.c tests/standins/boinc/sleeper.c
endif

TEST_PARTS += $(BUILD)/tests/boinc-cuda/libcuda.so
$(BUILD)/tests/boinc-cuda/libcuda.so: tests/standins/boinc/cuda.c
	@mkdir -p $(@D)
	@echo "  CC   $<"
	@$(CC) $(WARNINGS) $(CFLAGS) -shared -fPIC $< -o $@
