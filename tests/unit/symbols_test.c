/* Names the calls of tests/programs/symbols/sites.cpp, built and packaged in many ways. */
#include "base/error.h"
#include "base/memory.h"
#include "base/scoped.h"
#include "symbols/symbols.h"

#include <fcntl.h>
#include <setjmp.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

#define PROGRAMS TESTS_DIRECTORY "/programs/symbols"
#define SOURCE PROGRAMS "/sites.cpp"
#define PRINT_BUILD_ID "readelf -n sites | sed -n 's/.*Build ID: //p'"
#define SEPARATE_DEBUG_FILE "objcopy --only-keep-debug --compress-debug-sections sites sites.debug"

enum { CHECKOUT_LINE = 27 };

struct site {
    uint64_t offset;
    unsigned line;
};

PRINTF_LIKE(1) static void shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SCOPED(drop_memory) char *command = xvasprintf(format, arguments);
    va_end(arguments);
    if (system(command) != 0)
        fail_msg("failed: %s", command);
}

/* The first line that a command prints. It lasts until the next call. */
static const char *first_line(const char *command)
{
    static char line[256];
    FILE *output = popen(command, "r");
    assert_true(output && fgets(line, sizeof line, output) && pclose(output) == 0);
    line[strcspn(line, "\n")] = '\0';
    return line;
}

static int enter_new_folder(void **state)
{
    char *folder = xstrdup(P_tmpdir "/symbols-test-XXXXXX");
    *state = folder;
    unsetenv("DEBUGINFOD_URLS");
    setenv("MEMLOUPE_CACHE_DIR", "cache/memloupe", true);
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_folder(void **state)
{
    SCOPED(drop_memory) char *folder = *state;
    shell("rm -r '%s'", folder);
    return chdir("/");
}

static void build(const char *compiler)
{
    shell("%s -fPIE -c -w '" SOURCE "' && %s -pie sites.o -o sites && ./sites >sites.txt", compiler,
          compiler);
}

static struct site find_site(const char *label)
{
    SCOPED(drop_memory) char *command = xasprintf("sed -n 's/^%s //p' sites.txt", label);
    char *rest;
    struct site site = { .offset = strtoull(first_line(command), &rest, 16) };
    site.line = (unsigned)strtoul(rest, NULL, 10);
    return site;
}

static struct symbol_file *open_path(const char *path)
{
    return symbol_file_open(&(struct symbol_file_source){ .path = path, .descriptor = -1 });
}

static void drop_file(struct symbol_file **file)
{
    symbol_file_close(*file);
}

static const struct source_location *locate(struct symbol_file *file, const char *label, size_t count)
{
    const struct source_location *locations;
    assert_int_equal(symbol_file_locate(file, find_site(label).offset - 1, &locations), count);
    return locations;
}

static void assert_fully_named(struct symbol_file *file)
{
    const struct source_location *at = locate(file, "inlined", 2);
    assert_string_equal(at[0].function, "shop::Cart::add(int)");
    assert_string_equal(at[0].symbol, "add");
    assert_string_equal(at[0].file, SOURCE);
    assert_int_equal(at[0].line, find_site("inlined").line);
    assert_true(at[0].inlined);
    assert_non_null(strstr(at[1].function, "shop::checkout("));
    assert_non_null(strstr(at[1].symbol, "_ZN4shop8checkoutERNS_4CartE"));
    assert_string_equal(at[1].file, SOURCE);
    assert_int_equal(at[1].line, CHECKOUT_LINE);
    assert_false(at[1].inlined);

    assert_non_null(strstr(locate(file, "hidden", 2)->function, "shop::(anonymous namespace)::weigh"));
    assert_non_null(strstr(locate(file, "local", 2)->function, "main::Local::cart_free"));
    assert_int_equal(locate(file, "plain", 1)->line, CHECKOUT_LINE);
    assert_int_equal(symbol_file_quality(file), SYMBOLS_LINES);
}

static void assert_quality(const char *path, enum symbol_quality quality)
{
    SCOPED(drop_file) struct symbol_file *file = open_path(path);
    if (quality == SYMBOLS_LINES)
        assert_fully_named(file);
    assert_int_equal(symbol_file_quality(file), quality);
}

static void every_kind_of_dwarf_is_read(void **state)
{
    (void)state;
    static const char *const compilers[] = {
        "g++ -O0 -gdwarf-4",
        "g++ -O2 -gdwarf-5",
        "g++ -O2 -g -gdwarf64",
        "g++ -O2 -g -flto",
        "g++ -O2 -g -gz",
        "g++ -O2 -g -gsplit-dwarf",
        "g++ -O2 -gdwarf-4 -gsplit-dwarf",
        "g++ -O2 -g -ffunction-sections -Wl,--gc-sections",
        "clang++ -O0 -gdwarf-4",
        "clang++ -O2 -gdwarf-5",
        "clang++ -O2 -g -gsplit-dwarf",
        "clang++ -O2 -g -ffunction-sections -Wl,--gc-sections",
    };
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        print_message("%s\n", compilers[i]);
        build(compilers[i]);
        assert_quality("sites", SYMBOLS_LINES);
    }
}

static void a_dwz_file_is_used_only_if_it_matches(void **state)
{
    (void)state;
    build("g++ -O2 -g");
    shell("cp sites twin && dwz -m shared.debug -M shared.debug sites twin");
    assert_quality("sites", SYMBOLS_LINES);

    shell("cp /bin/sh shared.debug");
    SCOPED(drop_file) struct symbol_file *file = open_path("sites");
    assert_null(locate(file, "inlined", 1)->file);
    assert_int_equal(symbol_file_quality(file), SYMBOLS_FUNCTIONS);
}

static void without_dwarf_only_covering_symbols_give_names(void **state)
{
    (void)state;
    build("g++ -O2 -Wl,--export-dynamic-symbol=_Z6reportPKci");
    SCOPED(drop_file) struct symbol_file *file = open_path("sites");
    assert_string_equal(locate(file, "inlined", 1)->function, "shop::checkout(shop::Cart&)");
    struct variable_symbol variable = symbol_file_variable(file, find_site("variable").offset, false);
    assert_string_equal(variable.name, "shop::prices");
    assert_int_equal(find_site("variable").offset - variable.start, 2 * sizeof(long));
    assert_null(symbol_file_variable(file, find_site("plain").offset, false).name);
    assert_int_equal(symbol_file_quality(file), SYMBOLS_FUNCTIONS);

    shell("strip sites -o stripped");
    SCOPED(drop_file) struct symbol_file *stripped = open_path("stripped");
    locate(stripped, "plain", 0);
    assert_int_equal(symbol_file_quality(stripped), SYMBOLS_EXPORTED_ONLY);
}

static void aliases_are_chosen_as_people_and_valgrind_do(void **state)
{
    (void)state;
    shell("echo 'int __copy(void) { return 1; } int copy_text(void) __attribute__((weak, alias(\"__copy\")));"
          "static int c(void) __attribute__((used, alias(\"__copy\")));' | "
          "aarch64-linux-gnu-gcc -x c -g -shared -fPIC - -o lib.so");
    uint64_t offset = strtoull(first_line("aarch64-linux-gnu-nm lib.so | grep copy_text"), NULL, 16);
    SCOPED(drop_file) struct symbol_file *file = open_path("lib.so");
    const struct source_location *at;
    assert_int_equal(symbol_file_locate(file, offset, &at), 1);
    assert_string_equal(at->function, "copy_text");
    assert_string_equal(at->symbol, "c");
    assert_true(!strcmp(at->aliases, "__copy copy_text") || !strcmp(at->aliases, "copy_text __copy"));
    assert_int_equal(at->line, 1);
}

static void a_debuglink_is_verified(void **state)
{
    (void)state;
    static const char *const compilers[] = { "g++ -O2 -g", "g++ -O2 -g -Wl,--build-id=none" };
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        build(compilers[i]);
        shell(SEPARATE_DEBUG_FILE " && objcopy --strip-all --add-gnu-debuglink=sites.debug sites");
        assert_quality("sites", SYMBOLS_LINES);
        shell("mkdir -p .debug && mv sites.debug .debug");
        assert_quality("sites", SYMBOLS_LINES);
        shell("g++ -O0 -g '" SOURCE "' -o .debug/sites.debug");
        assert_quality("sites", SYMBOLS_EXPORTED_ONLY);
    }
}

static void a_sysroot_is_searched_by_build_id(void **state)
{
    (void)state;
    build("g++ -O2 -g");
    SCOPED(drop_memory) char *id = xstrdup(first_line(PRINT_BUILD_ID));
    struct symbol_file_source source = { "/opt/board/app", id, -1, "root" };
    shell("mkdir -p root/opt/board && cp /bin/sh root/opt/board/app");
    SCOPED(drop_file) struct symbol_file *other_build = symbol_file_open(&source);
    locate(other_build, "plain", 0);
    assert_int_equal(symbol_file_quality(other_build), SYMBOLS_FILE_CHANGED);

    shell("rm root/opt/board/app && strip sites -o root/opt/board/app && " SEPARATE_DEBUG_FILE
          " && install -D sites.debug root/usr/lib/debug/.build-id/%.2s/%s.debug",
          id, id + 2);
    SCOPED(drop_file) struct symbol_file *file = symbol_file_open(&source);
    assert_fully_named(file);
}

static void debuginfod_is_asked_only_when_it_is_set_up(void **state)
{
    build("g++ -O2 -g");
    shell(SEPARATE_DEBUG_FILE " && strip sites && install -D sites.debug buildid/%s/debuginfo",
          first_line(PRINT_BUILD_ID));
    assert_quality("sites", SYMBOLS_EXPORTED_ONLY);

    FILE *server = popen("/usr/bin/python3 '" PROGRAMS "/debuginfod_server.py'", "r");
    char port[16];
    assert_non_null(fgets(port, sizeof port, server));
    SCOPED(drop_memory) char *url = xasprintf("http://127.0.0.1:%ld", strtol(port, NULL, 10));
    SCOPED(drop_memory) char *downloads = xasprintf("%s/downloads", (char *)*state);
    setenv("DEBUGINFOD_URLS", url, true);
    setenv("DEBUGINFOD_CACHE_PATH", downloads, true);
    setenv("no_proxy", "127.0.0.1", true);
    assert_quality("sites", SYMBOLS_LINES);
    assert_int_equal(pclose(server), 0);
}

static void a_deleted_file_is_read_through_its_descriptor(void **state)
{
    (void)state;
    build("g++ -O2 -g");
    int descriptor = open("sites", O_RDONLY | O_CLOEXEC);
    shell("rm sites");
    assert_quality("sites", SYMBOLS_FILE_MISSING);
    SCOPED(drop_file)
    struct symbol_file *file =
        symbol_file_open(&(struct symbol_file_source){ .path = "sites", .descriptor = descriptor });
    close(descriptor);
    assert_fully_named(file);

    shell("mkfifo fifo");
    assert_quality("fifo", SYMBOLS_FILE_MISSING);
    assert_quality("sites.txt", SYMBOLS_FILE_MISSING);
}

static void a_file_that_changes_in_place_names_nothing(void **state)
{
    (void)state;
    static const char *const changes[] = { "truncate -s 0 copy", "truncate -s 4096 copy",
                                           "cat /bin/sh >copy" };
    build("g++ -O2 -g");
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        shell("cp sites copy");
        SCOPED(drop_file) struct symbol_file *unread = open_path("copy");
        SCOPED(drop_file) struct symbol_file *in_use = open_path("copy");
        locate(in_use, "plain", 1);
        shell("%s", changes[i]);
        locate(unread, "inlined", 0);
        locate(in_use, "inlined", 0);
        assert_int_equal(symbol_file_quality(unread), SYMBOLS_FILE_CHANGED);
        assert_int_equal(symbol_file_quality(in_use), SYMBOLS_FILE_CHANGED);
    }
}

static void damage(const char *path, unsigned *seed, int bytes)
{
    SCOPED(close_descriptor) int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    struct stat status;
    assert_int_equal(fstat(descriptor, &status), 0);
    for (int i = 0; i < bytes; i++) {
        unsigned char byte = (unsigned char)rand_r(seed);
        assert_int_equal(pwrite(descriptor, &byte, 1, rand_r(seed) % status.st_size), 1);
    }
}

static void a_corrupt_file_gives_well_formed_answers(void **state)
{
    (void)state;
    build("g++ -O2 -g -ffunction-sections -Wl,--gc-sections");
    const struct site sites[] = { find_site("inlined"), find_site("hidden"), find_site("local") };
    size_t answered = 0;
    for (unsigned round = 0; round < 300; round++) {
        unsigned seed = round;
        if (round % 5 == 0)
            shell("cp sites copy");
        damage("copy", &seed, 20);
        SCOPED(drop_file) struct symbol_file *file = open_path("copy");
        for (size_t i = 0; i < COUNT_OF(sites); i++) {
            const struct source_location *at;
            size_t count = symbol_file_locate(file, sites[i].offset - 1, &at);
            answered += count > 0;
            assert_true(count == 0 || !at[count - 1].inlined);
        }
    }
    assert_true(answered > 0);
}

/* Enough types that the DWARF is worth a cache file. */
static void build_large(void)
{
    shell("seq -f 'struct filler%%g { int first, second; };' 8000 >filler.h");
    build("g++ -O2 -g -fno-eliminate-unused-debug-types -include filler.h");
}

static void cached_answers_last_until_the_file_changes(void **state)
{
    (void)state;
    build_large();
    assert_quality("sites", SYMBOLS_LINES);

    /* With the size and the time kept, only the cache can still know the old name. */
    shell("sed 's/8checkout/8checkoux/g' sites >edited && touch -r sites edited && mv edited sites");
    assert_quality("sites", SYMBOLS_LINES);
    shell("touch -d 2001-01-01 sites");
    SCOPED(drop_file) struct symbol_file *file = open_path("sites");
    assert_non_null(strstr(locate(file, "plain", 1)->function, "checkoux"));
}

static void concurrent_runs_add_to_the_cache(void **state)
{
    (void)state;
    build_large();
    struct symbol_file *first = open_path("sites");
    struct symbol_file *second = open_path("sites");
    locate(first, "hidden", 2);
    locate(second, "local", 2);
    symbol_file_close(first);
    symbol_file_close(second);
    shell("grep -q weigh cache/memloupe/*.names && grep -q cart_free cache/memloupe/*.names");
}

static void trouble_with_the_cache_changes_no_answer(void **state)
{
    (void)state;
    build_large();
    assert_quality("sites", SYMBOLS_LINES);
    SCOPED(drop_memory) char *path = xstrdup(first_line("ls cache/memloupe/*.names"));
    for (unsigned round = 0; round < 20; round++) {
        unsigned seed = round;
        damage(path, &seed, 3);
        assert_quality("sites", SYMBOLS_LINES);
    }
    shell("truncate -s 40 %s", path);
    assert_quality("sites", SYMBOLS_LINES);
    shell("rm -r cache && touch cache");
    assert_quality("sites", SYMBOLS_LINES);
}

static void the_cache_is_bounded_and_optional(void **state)
{
    (void)state;
    build("g++ -O2 -g");
    assert_quality("sites", SYMBOLS_LINES);
    shell("test ! -e cache");

    build_large();
    setenv("MEMLOUPE_CACHE_DIR", "", true);
    setenv("XDG_CACHE_HOME", *state, true);
    assert_quality("sites", SYMBOLS_LINES);
    shell("test ! -e memloupe");

    unsetenv("MEMLOUPE_CACHE_DIR");
    shell("mkdir memloupe && cd memloupe && truncate -s 64M old.names notes && touch -d 2001-01-01 *");
    assert_quality("sites", SYMBOLS_LINES);
    shell("cd memloupe && test ! -e old.names -a -e notes -a -e *.names");
}

#define IN_NEW_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_NEW_FOLDER(every_kind_of_dwarf_is_read),
        IN_NEW_FOLDER(a_dwz_file_is_used_only_if_it_matches),
        IN_NEW_FOLDER(without_dwarf_only_covering_symbols_give_names),
        IN_NEW_FOLDER(aliases_are_chosen_as_people_and_valgrind_do),
        IN_NEW_FOLDER(a_debuglink_is_verified),
        IN_NEW_FOLDER(a_sysroot_is_searched_by_build_id),
        IN_NEW_FOLDER(debuginfod_is_asked_only_when_it_is_set_up),
        IN_NEW_FOLDER(a_deleted_file_is_read_through_its_descriptor),
        IN_NEW_FOLDER(a_file_that_changes_in_place_names_nothing),
        IN_NEW_FOLDER(a_corrupt_file_gives_well_formed_answers),
        IN_NEW_FOLDER(cached_answers_last_until_the_file_changes),
        IN_NEW_FOLDER(concurrent_runs_add_to_the_cache),
        IN_NEW_FOLDER(trouble_with_the_cache_changes_no_answer),
        IN_NEW_FOLDER(the_cache_is_bounded_and_optional),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
