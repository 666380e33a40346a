LIBRARIES += sqlite3
$(eval $(call program,crunchbox,supervisor/cli/main.c))
