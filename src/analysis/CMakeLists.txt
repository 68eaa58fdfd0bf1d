memloupe_layer(analysis
    SOURCES bad_calls.c growth.c leaks.c names.c overview.c own_code.c top.c valgrind_stack.c
            valgrind_verdict.c
            rules/baseline.c rules/rules.c rules/suppressions_match.c rules/suppressions_parse.c
    USES base recording)
