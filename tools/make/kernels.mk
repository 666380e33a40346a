$(eval $(call program,crunchbox-worker,kernels/runtime/worker/main.c))
$(eval $(call embed,runtime_sources,kernels/runtime/prelude.cl))
$(eval $(call embed,collatz_sources,$(sort $(wildcard kernels/collatz/*.cl))))

$(eval $(call test_program,collatz-textbook,tests/bench/collatz_textbook.c))
$(eval $(call test_program,collatz-textbook-card,tests/bench/collatz_textbook_card.c))
$(eval $(call test_program,collatz-series,tests/tools/collatz_series.c))

KERNEL_STANDINS := $(addprefix $(BUILD)/tests/kernels/,libcuda.so.1 libnvrtc.so.12 opencl_card.so \
	opencl_uneven.so)
TEST_PARTS += $(KERNEL_STANDINS)
$(BUILD)/tests/kernels/libcuda.so.1: tests/standins/cuda/driver.c
$(BUILD)/tests/kernels/libnvrtc.so.12: tests/standins/cuda/nvrtc.c
$(BUILD)/tests/kernels/opencl_card.so: tests/standins/opencl_card.c
$(BUILD)/tests/kernels/opencl_uneven.so: tests/standins/opencl_uneven.c
$(KERNEL_STANDINS):
	@mkdir -p $(@D)
	@echo "  LINK $@"
	@$(CC) -D_GNU_SOURCE -std=gnu11 $(WARNINGS) $(CFLAGS) -shared -fPIC $^ -ldl -o $@
