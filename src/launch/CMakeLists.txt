memloupe_layer(launch SOURCES channel.c environment.c inspect.c session.c USES arch)
set_target_properties(launch PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
