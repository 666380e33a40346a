$(eval $(call program,crunchbox-inventory,supervisor/daemon/inventory/main.c))
