install(TARGETS headroom)
