$(eval $(call program,crunchbox-worker,kernels/runtime/main.c))
$(eval $(call embed,runtime_sources,kernels/runtime/prelude.cl))
$(eval $(call embed,collatz_sources,kernels/collatz/search.cl))

$(eval $(call test_program,collatz-textbook,tests/bench/collatz_textbook.c))
