$(eval $(call program,crunchbox-inventory,supervisor/kinds/inventory/main.c))
