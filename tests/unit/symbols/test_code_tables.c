/* The symbolizer's parsers and tables, against known values and against simple models. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <elf.h>

#include "symbols/address_search.h"
#include "symbols/annotate/disassembler.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/overloads.h"
#include "symbols/elf/symbol_index.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/process/address_space.h"
#include "symbols/runtimes/jit_map.h"
#include "symbols/unwind/cfi_expression.h"

enum {
    MODEL_SIZE = 256,
    MODEL_TURNS = 2000
};

static void maps_lines_are_parsed_and_bad_ones_skipped(void **state)
{
    (void)state;
    const char *text = "1000-3000 r-xp 00002000 fe:01 77      /opt/a b\\012c (deleted)\n"
                       "nonsense\n"
                       "5000-4000 r-xp 00000000 00:00 0\n"
                       "6000-7000 rw-p 00000000 00:00 0\n"
                       "7000-8000 rw-p 00000000 00:00 0 ";
    struct buffer path = {0};
    struct mapping mapping;
    assert_true(maps_next(&text, &mapping, &path));
    assert_string_equal(mapping.path, "/opt/a b\nc (deleted)");
    assert_true(mapping.executable && mapping.size == 0x2000 && mapping.offset == 0x2000);
    assert_true(mapping.device_major == 0xfe && mapping.device_minor == 1 && mapping.inode == 77);
    for (uint64_t start = 0x6000; start <= 0x7000; start += 0x1000) {
        assert_true(maps_next(&text, &mapping, &path));
        assert_int_equal(mapping.start, start);
        assert_int_equal(mapping_kind_of(mapping.path), MAPPING_ANONYMOUS);
    }
    assert_false(maps_next(&text, &mapping, &path));
    buffer_free(&path);
}

static void random_range(uint64_t turn, uint64_t *start, uint64_t *end)
{
    *start = hash_number(turn) % (MODEL_SIZE - 32);
    *end = *start + 1 + hash_number(~turn) % 32;
}

static void later_regions_replace_earlier_ones_but_not_in_a_fork(void **state)
{
    (void)state;
    struct mapped_file file = {0};
    struct address_space *space = NULL;
    uint64_t offsets[MODEL_SIZE] = {0};
    for (uint64_t turn = 1; turn <= MODEL_TURNS; turn++) {
        struct region region = {.offset = turn * MODEL_SIZE, .file = &file};
        random_range(turn, &region.start, &region.end);
        struct address_space *child = address_space_share(space);
        file.references++;
        address_space_insert(&space, region);
        for (uint64_t at = 0; at < MODEL_SIZE; at++) {
            const struct region *old = address_space_find(child, at);
            assert_int_equal(old ? old->offset + at - old->start : 0, offsets[at]);
            if (at >= region.start && at < region.end)
                offsets[at] = region.offset + at - region.start;
        }
        address_space_release(child);
    }
    address_space_release(space);
    assert_int_equal(file.references, 0);
}

static void addresses_are_sorted_as_qsort_would(void **state)
{
    (void)state;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        VEC(uint64_t) ours = {0};
        uint64_t expected[MODEL_TURNS];
        for (size_t i = 0; i < MODEL_TURNS; i++) {
            expected[i] = hash_number(i) >> (i % 2 ? shift : 60);
            vec_push(&ours, expected[i]);
        }
        qsort(expected, MODEL_TURNS, sizeof(*expected), address_compare);
        vec_sort_by_start(&ours, address_compare);
        assert_memory_equal(ours.items, expected, sizeof(expected));
        vec_free(&ours);
    }
}

static void the_latest_jit_entry_wins(void **state)
{
    (void)state;
    struct jit_map *map = jit_map_create();
    struct buffer text = {0};
    uint64_t latest[MODEL_SIZE] = {0};
    for (uint64_t turn = 1; turn <= MODEL_TURNS; turn++) {
        uint64_t start;
        uint64_t end;
        random_range(turn, &start, &end);
        buffer_printf(&text, "0x%x %x %u\n", (unsigned)start, (unsigned)(end - start),
                      (unsigned)turn);
        while (start < end)
            latest[start++] = turn;
        if (hash_number(turn) % 20)
            continue;
        assert_int_equal(jit_map_add(map, text.bytes, text.size), text.size);
        buffer_truncate(&text, 0);
        struct jit_symbol symbol;
        for (uint64_t at = 0; at < MODEL_SIZE; at++)
            assert_int_equal(jit_map_find(map, at, &symbol) ? strtoull(symbol.name, NULL, 10) : 0,
                             latest[at]);
    }
    buffer_free(&text);
    jit_map_free(map);
}

static void an_unfinished_jit_line_is_left_for_later(void **state)
{
    (void)state;
    struct jit_map *map = jit_map_create();
    const char text[] = "10 8 long Mill.grind(long)\r\n20 8 hal";
    struct jit_symbol symbol;
    assert_string_equal(text + jit_map_add(map, text, strlen(text)), "20 8 hal");
    assert_false(jit_map_find(map, 0x20, &symbol));
    assert_true(jit_map_find(map, 0x17, &symbol));
    assert_string_equal(symbol.name, "long Mill.grind(long)");
    jit_map_free(map);
}

static struct kallsyms *parse_kallsyms(const char *symbols, const char *modules)
{
    FILE *files[] = {fmemopen((void *)symbols, strlen(symbols), "r"),
                     fmemopen((void *)modules, strlen(modules), "r")};
    struct kallsyms *kallsyms = kallsyms_parse(files[0], files[1], KALLSYMS_ALL);
    fclose(files[0]);
    fclose(files[1]);
    return kallsyms;
}

static void kernel_modules_and_bpf_programs_are_named(void **state)
{
    (void)state;
    static const struct {
        uint64_t address;
        const char *name;
        const char *module;
    } cases[] = {
        {0xffff1010, "startup", "[kernel]"},
        {0xffff1100, "memcpy", "[kernel]"},
        {0xffff2010, NULL, NULL},
        {0xffffa010, "ext4_read", "[ext4]"},
        {0xffffb010, NULL, NULL},
        {0xffffc010, "bpf_prog_1_filter", "[bpf]"},
    };
    struct kallsyms *kallsyms = parse_kallsyms(
        "ffff1000 T _stext\nffff1000 T startup\nffff1100 T memcpy\nffff1100 T __memcpy\n"
        "ffff2000 T _etext\nffff2008 D data\nffffc000 t bpf_prog_1_filter\t[bpf]\n"
        "ffffa000 t ext4_read\t[ext4]\n",
        "ext4 4096 1 - Live 0xffffa000\n");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct kernel_symbol symbol;
        assert_int_equal(kallsyms_find(kallsyms, cases[i].address, &symbol), !!cases[i].name);
        if (cases[i].name) {
            assert_string_equal(symbol.name, cases[i].name);
            assert_string_equal(symbol.module, cases[i].module);
        }
    }
    kallsyms_free(kallsyms);
    kallsyms = parse_kallsyms("00000000 T _stext\n00000000 T startup\n", "\n");
    assert_true(kallsyms_is_hidden(kallsyms));
    kallsyms_free(kallsyms);
}

static void assert_named(const struct symbol_index *index, uint64_t address, const char *expected)
{
    const struct symbol *symbol = symbol_index_find(index, address);
    char *name = symbol ? symbol_index_name(index, symbol, RANK_LOCAL) : xstrdup("");
    assert_string_equal(name, expected);
    free(name);
}

static void the_expected_alias_and_the_innermost_symbol_are_chosen(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        struct symbol symbol;
    } rows[] = {
        {"__GI___libc_free", {.start = 16, .size = 16, .rank = RANK_LOCAL}},
        {"cf@GLIBC_2.2.5", {.start = 16, .size = 16, .rank = RANK_GLOBAL}},
        {"free@@GLIBC_2.34", {.start = 16, .size = 16, .rank = RANK_WEAK}},
        {"__libc_free", {.start = 16, .size = 16, .rank = RANK_GLOBAL}},
        {"label", {.start = 20, .size = 100, .unsized = true}},
        {"nested", {.start = 24, .size = 2}},
        {"unsized", {.start = 40, .size = 100, .unsized = true}},
        {"memcpy", {.start = 48, .size = 4, .rank = RANK_RESOLVER}},
        {"memcpy_ifunc", {.start = 48, .size = 4, .rank = RANK_LOCAL}},
    };
    struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        buffer_add(&names, rows[i].name, strlen(rows[i].name) + 1);
    struct file_range source = file_range_of_memory(names.bytes, names.size);
    struct symbol_index index = {0};
    symbol_index_add_source(&index, source);
    for (size_t i = 0, offset = 0; i < COUNT_OF(rows); offset += strlen(rows[i++].name) + 1) {
        struct symbol symbol = rows[i].symbol;
        symbol.name = (uint32_t)offset;
        symbol_index_add(&index, symbol);
    }
    symbol_index_sort(&index);
    assert_named(&index, 21, "free");
    assert_named(&index, 25, "nested");
    assert_named(&index, 31, "free");
    assert_named(&index, 32, "");
    assert_named(&index, 47, "unsized");
    assert_named(&index, 48, "memcpy_ifunc");
    assert_named(&index, 52, "");
    symbol_index_free(&index);
    file_range_release(&source);
}

static void names_are_demangled(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"f", "f"},
        {"_Zbroken", "_Zbroken"},
        {"_ZN4mill4MillIiE5grindEv", "mill::Mill<int>::grind"},
        {"_ZN4mill5grindEv.cold", "mill::grind.cold"},
        {"_ZN4mill5grind17h0123456789abcdefE", "mill::grind"},
        {"_RNvCs1234_4mill5grind", "mill::grind"},
        {"_D4mill5grindFZv", "mill.grind()"},
        {"camlMill__grind_81", "Mill.grind_81"},
        {"camlMill.$2b$25_84", "Mill.+%_84"},
        {"caml_call_gc", "caml_call_gc"},
        {"__mill_MOD_grind", "mill::grind"},
        {"_Z5grindv._omp_fn.12", "grind._omp_fn.12"},
        {"_ZN4mill4turnEl.resume", "mill::turn"},
        {"_ZN4mill4turnEl.destroy", "mill::turn.destroy"},
        {"_ZN4mill4turnEPZNS_4turnElE21_ZN4mill4turnEl.Frame.actor.cold", "mill::turn.cold"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *name = demangle(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
}

static void overloads_are_told_from_other_names(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        bool overloaded;
    } cases[] = {
        {"_Z1fi", true},
        {"_ZL1fd", true},
        {"_Z1gi", false},
        {"_Z1gi.cold", false},
        {"_ZN3Box3getEv", true},
        {"_ZNK3Box3getEv", true},
        {"_ZN3BoxplEi", true},
        {"_ZN3BoxplEd", true},
        {"_ZN3BoxC1Ev", false},
        {"_ZN3BoxC2Ev", false},
        {"_Z1hIiEvT_", false},
        {"_Z1hIdEvT_", false},
        {"_ZN3BoxILNS_4KindE11EE3putEi", true},
        {"_ZN3BoxILNS_4KindE11EE3putEd", true},
        {"_ZN3BoxIZ4mainEUlvE_E3runEv", false},
        {"_ZN3BoxIZ4mainEUlvE_ED1Ev", false},
        {"_ZN99999999999999999999", false},
        {"_ZNS", false},
        {"_Z", false},
    };
    struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        buffer_add(&names, cases[i].name, strlen(cases[i].name) + 1);
    const size_t size = names.size;
    struct file_range source = file_range_of_memory(buffer_take(&names), size);
    struct symbol_index table = {0};
    struct overloads overloads = {0};
    symbol_index_add_source(&table, source);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (overloads_include(&overloads, &table, cases[i].name) != cases[i].overloaded)
            fail_msg("%s", cases[i].name);
    overloads_free(&overloads);
    symbol_index_free(&table);
    file_range_release(&source);
}

static void a_deeply_nested_name_is_demangled(void **state)
{
    (void)state;
    const size_t depth = 400;
    struct buffer mangled = {0};
    buffer_add_text(&mangled, "_ZN");
    for (size_t i = 0; i <= 2 * depth; i++)
        buffer_add_text(&mangled, i < depth ? "3BoxI" : i == depth ? "i" : "E");
    buffer_add_text(&mangled, "4openEv");
    char *name = demangle(mangled.bytes);
    assert_memory_equal(name, "Box<Box<", strlen("Box<Box<"));
    assert_non_null(strstr(name, "> >::open"));
    free(name);
    buffer_free(&mangled);
}

static void the_rule_of_a_plt_entry_depends_on_the_pc(void **state)
{
    (void)state;
    /* r7 + 8 + ((r16 & 15) >= 11) * 8 */
    static const uint8_t code[] = {0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22};
    struct frame_state frame = {0};
    uint64_t cfa = 0;
    frame_state_set(&frame, 7, 1000);
    assert_false(cfi_expression_evaluate(cursor_over(code, sizeof(code)), &frame, NULL, &cfa));
    for (uint64_t pc = 0x106; pc <= 0x10b; pc += 5) {
        frame_state_set(&frame, 16, pc);
        assert_true(cfi_expression_evaluate(cursor_over(code, sizeof(code)), &frame, NULL, &cfa));
        assert_int_equal(cfa, pc == 0x106 ? 1008 : 1016);
    }
}

static void instructions_are_decoded_with_their_targets(void **state)
{
    (void)state;
    static const struct {
        uint16_t machine;
        uint32_t size;
        const char *code;
        const char *mnemonic;
        uint64_t target;
    } cases[] = {
        {EM_X86_64, 5, "\xe8\x0b\0\0\0", "call", 0x1010},
        {EM_X86_64, 1, "\x06", ".byte", 0},
        {EM_386, 2, "\x75\xfc", "jn", 0xffe},
        {EM_AARCH64, 4, "\x04\0\0\x94", "bl", 0x1010},
        {EM_AARCH64, 4, "\x40\0\x08\x36", "tbz", 0x1008},
        {EM_AARCH64, 4, "\xc0\x03\x5f\xd6", "ret", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct disassembler *disassembler = disassembler_open(cases[i].machine);
        struct instruction instruction;
        assert_non_null(disassembler);
        disassembler_decode(disassembler, (const uint8_t *)cases[i].code, cases[i].size, 0x1000,
                            &instruction);
        assert_memory_equal(instruction.text, cases[i].mnemonic, strlen(cases[i].mnemonic));
        assert_int_equal(instruction.size, cases[i].size);
        assert_int_equal(instruction.target, cases[i].target);
        disassembler_close(disassembler);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_lines_are_parsed_and_bad_ones_skipped),
        cmocka_unit_test(later_regions_replace_earlier_ones_but_not_in_a_fork),
        cmocka_unit_test(addresses_are_sorted_as_qsort_would),
        cmocka_unit_test(the_latest_jit_entry_wins),
        cmocka_unit_test(an_unfinished_jit_line_is_left_for_later),
        cmocka_unit_test(kernel_modules_and_bpf_programs_are_named),
        cmocka_unit_test(the_expected_alias_and_the_innermost_symbol_are_chosen),
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(overloads_are_told_from_other_names),
        cmocka_unit_test(instructions_are_decoded_with_their_targets),
        cmocka_unit_test(a_deeply_nested_name_is_demangled),
        cmocka_unit_test(the_rule_of_a_plt_entry_depends_on_the_pc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
