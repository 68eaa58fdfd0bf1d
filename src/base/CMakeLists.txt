memloupe_layer(base USES freestanding utf8proc)
target_compile_definitions(base PUBLIC MEMLOUPE_ASSERTIONS=$<BOOL:${MEMLOUPE_UNIT_TESTS}>)
