$(eval $(call program,crunchbox-inventory,supervisor/inventory/main.c))
