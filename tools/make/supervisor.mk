LIBRARIES += sqlite3
$(eval $(call program,crunchbox,supervisor/cli/main.c))

CLOCK_STANDINS := $(BUILD)/tests/date.so $(BUILD)/tests/uptime.so
TEST_PARTS += $(CLOCK_STANDINS)
$(CLOCK_STANDINS): $(BUILD)/tests/%.so: tests/standins/%.c tests/standins/offset.h
	@mkdir -p $(@D)
	@$(CC) -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) -shared -fPIC $< -o $@
