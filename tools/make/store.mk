$(eval $(call program,crunchbox-store,supervisor/store/salvage/main.c))
