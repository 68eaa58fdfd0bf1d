#include "analysis/code/names.h"
#include "analysis/code/own_code.h"
#include "analysis/code/wrapper_names.h"
#include "made_recording.h"

static void names_are_shortened(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "main", "main" },
        { "grow.constprop.0", "grow" },
        { "runtime.mallocgc", "runtime.mallocgc" },
        { "pthread_create@@GLIBC_2.34", "pthread_create" },
        { "void std::vector<int, std::allocator<int> >::_M_insert<int const&>(int const&)",
          "std::vector::_M_insert" },
        { "(anonymous namespace)::load[abi:cxx11](char const*) [clone .cold]",
          "(anonymous namespace)::load" },
        { "Table::operator<<(int) const", "Table::operator<<" },
        { "Table::operator()(int)", "Table::operator()" },
        { "operator new[](unsigned long)", "operator new[]" },
        { "run(int) const::{lambda(int)#1}::operator()(int) const", "run::{lambda(int)#1}::operator()" },
        { "<alloc::vec::Vec<T> as core::clone::Clone>::clone",
          "<alloc::vec::Vec<T> as core::clone::Clone>::clone" },
        { "app::load::<u8, app::Key>", "app::load" },
        { "((<", "((<" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(drop_memory) char *name = function_short_name(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

static void wrappers_are_known_by_name(void **state)
{
    (void)state;
    static const char *const wrappers[] = {
        "xmalloc",        "xstrdup",
        "g_malloc0_n",    "g_strdup_printf",
        "zmalloc",        "ztrymalloc_usable_internal",
        "sqlite3Malloc",  "sqlite3DbMallocRawNN",
        "PyMem_Malloc",   "_PyObject_Realloc",
        "CRYPTO_zalloc",  "Perl_safesysmalloc",
        "luaM_malloc_",   "llvm::safe_malloc(unsigned long)",
        "xcalloc.part.0",
    };
    static const char *const others[] = { "main",     "my_alloc",         "malloc_many_nodes", "alloc_node",
                                          "allocate", "reallocate_table", "MallocTest::run()" };
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (!is_named_like_wrapper(wrappers[i]))
            fail_msg("%s is a wrapper", wrappers[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (is_named_like_wrapper(others[i]))
            fail_msg("%s is no wrapper", others[i]);
}

static void the_own_frame_is_found(void **state)
{
    (void)state;
    SCOPED(drop_made) struct made made = make_recording();
    const struct {
        uint32_t stack;
        const char *function, *in_module;
    } cases[] = {
        { STACK(&made, ALLOCATOR("malloc"), IN(LIBC, "strdup"), OWN("xstrdup", 3), OWN("parse", 9)), "parse",
          "parse" },
        { STACK(&made, ALLOCATOR("operator new"),
                { .function = "grow", .module = PROGRAM, .file = "/usr/include/c++/12/vector", .line = 5 },
                IN(PROGRAM, "void std::vector<int>::push_back(int)"), IN(PROGRAM, "fill()")),
          "fill()", "fill()" },
        { STACK(&made, ALLOCATOR("malloc"), IN(PROGRAM, "alloc::raw_vec::finish_grow"),
                IN(PROGRAM, "app::load")),
          "app::load", "app::load" },
        { STACK(&made, ALLOCATOR("malloc"), IN(PROGRAM, "<u8 as alloc::vec::SpecFromElem>::from_elem"),
                IN(PROGRAM, "<app::Key as core::clone::Clone>::clone")),
          "<app::Key as core::clone::Clone>::clone", "<app::Key as core::clone::Clone>::clone" },
        { STACK(&made, ALLOCATOR("malloc"), IN(PROGRAM, "core::Engine::start()"), OWN("main", 1)),
          "core::Engine::start()", "core::Engine::start()" },
        { STACK(&made, ALLOCATOR("malloc"), IN(LIBZ, "inflateInit"), OWN("unzip", 4)), "unzip",
          "inflateInit" },
        { STACK(&made, ALLOCATOR("malloc"), IN(LIBZ, "inflateInit"), IN(PROGRAM, "unzip")), "inflateInit",
          "inflateInit" },
        { STACK(&made, ALLOCATOR("malloc"), IN(LIBZ, NULL), IN(LIBZ, "zcalloc"), IN(LIBZ, "deflate")),
          "deflate", "deflate" },
        { STACK(&made, ALLOCATOR("malloc"), OWN("xmalloc", 2), IN(LIBC, "start_thread")), "xmalloc",
          "xmalloc" },
        { STACK(&made, ALLOCATOR("malloc"), IN(LIBC, "setlocale"), IN(PROGRAM, "_start")), "setlocale",
          "setlocale" },
    };
    SCOPED(drop_own_code) struct own_code code = { .recording = made.recording };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(own_code_frame(&code, cases[i].stack)->location.function, cases[i].function);
        assert_string_equal(own_code_module_frame(&code, cases[i].stack)->location.function,
                            cases[i].in_module);
    }
    assert_null(own_code_frame(&code, 0)->location.function);
}

/* The search behind installed libraries is given up in a large recording, but only if it cannot succeed. */
static void many_stripped_stacks_hide_no_source_line(void **state)
{
    (void)state;
    for (int has_lines = 0; has_lines <= 1; has_lines++) {
        SCOPED(drop_made) struct made made = make_recording();
        uint32_t stripped = STACK(&made, ALLOCATOR("malloc"), IN(LIBZ, "inflateInit"), IN(PROGRAM, "unzip"));
        uint32_t last = has_lines
                            ? STACK(&made, ALLOCATOR("malloc"), IN(LIBZ, "deflate"), OWN("zip", 4))
                            : STACK(&made, ALLOCATOR("malloc"), IN(LIBZ, "deflate"), IN(PROGRAM, "zip"));
        SCOPED(drop_own_code) struct own_code code = { .recording = made.recording };
        for (int i = 0; i < 100000; i++)
            assert_string_equal(own_code_frame(&code, stripped)->location.function, "inflateInit");
        assert_int_equal(code.has_no_own_line, !has_lines);
        assert_string_equal(own_code_frame(&code, last)->location.function, has_lines ? "zip" : "deflate");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_shortened),
        cmocka_unit_test(wrappers_are_known_by_name),
        cmocka_unit_test(the_own_frame_is_found),
        cmocka_unit_test(many_stripped_stacks_hide_no_source_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
