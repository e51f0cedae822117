/* The records of a jitdump: loads, moves and lines. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/runtimes/jit_dump.h"

#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__})

enum {
    LOAD,
    MOVE,
    DEBUG_INFO
};

struct dump {
    int fd;
    off_t read_up_to;
    struct jit_map *map;
};

static void put(const struct dump *dump, const void *bytes, size_t size)
{
    assert_int_equal(write(dump->fd, bytes, size), size);
}

static int set_up(void **state)
{
    static struct dump dump;
    dump = (struct dump){.fd = memfd_create("dump", 0), .map = jit_map_create()};
    const uint32_t header[10] = {0x4a695444, 1, sizeof(header)};
    put(&dump, header, sizeof(header));
    *state = &dump;
    return 0;
}

static int tear_down(void **state)
{
    struct dump *dump = *state;
    jit_map_free(dump->map);
    return close(dump->fd);
}

static void add(const struct dump *dump, uint32_t kind, const uint64_t *fields, size_t size,
                const char *text)
{
    const uint32_t header[4] = {kind, (uint32_t)(sizeof(header) + size + strlen(text) + 1)};
    put(dump, header, sizeof(header));
    put(dump, fields, size);
    put(dump, text, strlen(text) + 1);
}

static const char *name_at(struct dump *dump, uint64_t address)
{
    dump->read_up_to =
        jit_dump_read(dump->map, dump->fd, dump->read_up_to, lseek(dump->fd, 0, SEEK_CUR));
    struct jit_symbol symbol;
    return jit_map_find(dump->map, address, &symbol) ? symbol.name : "";
}

static void code_that_moves_keeps_its_name(void **state)
{
    struct dump *dump = *state;
    add(dump, LOAD, WORDS(0, 0, 0x1000, 0x10, 1), "mover");
    add(dump, MOVE, WORDS(0, 0, 0x1000, 0x2000, 0x10, 1), "");
    assert_string_equal(name_at(dump, 0x200f), "mover");
    add(dump, MOVE, WORDS(0, 0, 0x2000, 0x3000, 0x10, 1), "");
    add(dump, MOVE, WORDS(0, 0, 0x9000, 0x4000, 0x10, 2), "");
    assert_string_equal(name_at(dump, 0x3000), "mover");
    assert_string_equal(name_at(dump, 0x4000), "");
}

static void lines_go_with_the_code_that_follows_even_in_a_later_read(void **state)
{
    struct dump *dump = *state;
    add(dump, DEBUG_INFO, WORDS(0x1000, 1, 0x1000, 42), "/src/a.wat");
    assert_string_equal(name_at(dump, 0x1000), "");
    add(dump, LOAD, WORDS(0, 0, 0x1000, 0x10, 1), "first");
    add(dump, LOAD, WORDS(0, 0, 0x2000, 0x10, 2), "second");
    const struct jit_source source = jit_dump_source(name_at(dump, 0x1000));
    assert_int_equal(source.name_size, strlen("first"));
    assert_string_equal(source.file, "/src/a.wat");
    assert_int_equal(source.line, 42);
    assert_null(jit_dump_source(name_at(dump, 0x2000)).file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(code_that_moves_keeps_its_name, set_up, tear_down),
        cmocka_unit_test_setup_teardown(lines_go_with_the_code_that_follows_even_in_a_later_read,
                                        set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
