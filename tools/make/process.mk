$(eval $(call program,crunchbox-janitor,supervisor/process/janitor.c))

# A program looks for the janitor beside itself, and so do those of the tests.
$(BUILD)/unit/crunchbox-janitor $(BUILD)/tests/crunchbox-janitor: $(BUILD)/bin/crunchbox-janitor
	@mkdir -p $(@D)
	@ln -sf ../bin/crunchbox-janitor $@

$(BUILD)/unit/test_task $(BUILD)/unit/test_confinement: $(call objects,tests/unit/process/stage.c) \
	| $(BUILD)/unit/crunchbox-janitor
TEST_PARTS += $(BUILD)/tests/crunchbox-janitor
