$(eval $(call test_program,multibeam-untested,tests/tools/multibeam_untested.c))
