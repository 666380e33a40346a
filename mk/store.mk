$(eval $(call program,crunchbox-store,supervisor/store/helper_main.c))
