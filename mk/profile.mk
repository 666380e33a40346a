LIBRARIES += inih libpcre2-8
$(eval $(call embed,preset_files,$(sort $(wildcard supervisor/profile/presets/*.ini))))
