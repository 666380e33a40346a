LIBRARIES += sqlite3
$(eval $(call program,crunchbox,supervisor/cli/main.c))

TEST_PARTS += $(BUILD)/tests/date.so
$(BUILD)/tests/date.so: tests/standins/date.c
	@mkdir -p $(@D)
	@$(CC) -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) -shared -fPIC $< -o $@
