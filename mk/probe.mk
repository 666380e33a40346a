LIBRARIES += hwloc
$(eval $(call program,crunchbox-probe,probe/main.c))
