/* The symbolizer on this very process, and on copies of this program that are then mistreated. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/text/text.h"
#include "symbols/files/target_fs.h"
#include "symbols/process/maps.h"
#include "symbols/symbolizer.h"
#include "symbols/unwind/unwind_cache.h"

enum {
    OTHER_PID = 0x7ffffff0, /* above any real one */
    READ_LIMIT = 256 << 20,
    STRANGER = 12345,
};

struct fixture {
    struct symbolizer *symbolizer;
    char directory[32];
    int previous_directory;
};

static char zeroed_array[1 << 20];
static volatile int sink;

static __attribute__((noinline)) void probed_callee(void)
{
    sink++;
}

static inline __attribute__((always_inline)) void probed_inlined(void)
{
    sink = 1717;
}

static __attribute__((noinline)) void probed_function(void)
{
    probed_callee();
    probed_inlined();
    sink = 4242;
}

/* A function with no unwind rules and no calls, in which every guess at a caller is a new address
 * for the unwinder's cache, and is then rejected. It is never run. */
extern const char bare_code[];
__asm__(".pushsection .text; .globl bare_code; .type bare_code, %function; .balign 16\n"
        "bare_code: .fill 1 << 18, 1, 0; .size bare_code, . - bare_code; .popsection");

static void load_own_maps(struct symbolizer *symbolizer)
{
    struct buffer maps = {0};
    assert_true(file_read(&maps, READ_LIMIT, "/proc/self/maps"));
    symbolizer_load_maps(symbolizer, getpid(), maps.bytes);
    buffer_free(&maps);
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = xcalloc(1, sizeof(*fixture));
    unsetenv("DEBUGINFOD_URLS");
    *fixture = (struct fixture){symbolizer_create(), "/tmp/perftop-XXXXXX", open(".", O_PATH)};
    load_own_maps(fixture->symbolizer);
    return mkdtemp(fixture->directory) ? chdir(fixture->directory) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    symbolizer_destroy(fixture->symbolizer);
    const int status = fchdir(fixture->previous_directory) |
                       nftw(fixture->directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    close(fixture->previous_directory);
    free(fixture);
    return status;
}

static const struct code_function *probed_in(struct symbolizer *symbolizer, pid_t pid)
{
    return symbolizer_locate(symbolizer, pid, (uintptr_t)probed_function + 1, false).function;
}

static void code_follows_fork_exec_and_exit(void **state)
{
    struct symbolizer *symbolizer = ((struct fixture *)*state)->symbolizer;
    const struct code_function *function = probed_in(symbolizer, getpid());
    assert_string_equal(function->name, "probed_function");
    assert_ptr_equal(symbolizer_function(symbolizer, function->id), function);
    symbolizer_fork(symbolizer, getpid(), OTHER_PID);
    symbolizer_exec(symbolizer, getpid());
    assert_string_equal(probed_in(symbolizer, getpid())->name, "[unknown]");
    symbolizer_exit(symbolizer, OTHER_PID);
    assert_ptr_equal(probed_in(symbolizer, OTHER_PID), function);
    symbolizer_refresh(symbolizer);
    assert_string_equal(probed_in(symbolizer, OTHER_PID)->name, "[unknown]");
    load_own_maps(symbolizer);
    assert_ptr_equal(probed_in(symbolizer, getpid()), function);
}

static void only_a_whole_listing_replaces_the_known_mappings(void **state)
{
    struct symbolizer *symbolizer = ((struct fixture *)*state)->symbolizer;
    symbolizer_load_maps(symbolizer, getpid(), "1000-2000 rw-p 00000000 00:00 0  [heap]\n");
    assert_string_equal(probed_in(symbolizer, getpid())->name, "probed_function");
    symbolizer_load_maps(symbolizer, getpid(), "1000-2000 rw-p 00000000 00:00 0  [stack]\n");
    assert_string_equal(probed_in(symbolizer, getpid())->name, "[unknown]");
}

static void write_file(const char *path, const void *bytes, size_t size, mode_t mode)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    assert_true(file_write_all(fd, bytes, size));
    assert_int_equal(fchmod(fd, mode), 0);
    file_close(&fd);
}

/* Writes the file "copy", and tells the symbolizer that it lies `shift` bytes above this program.
 */
static void map_copy(const struct fixture *fixture, uint64_t shift)
{
    struct buffer program = {0};
    assert_true(file_read(&program, READ_LIMIT, "/proc/self/exe"));
    unlink("copy");
    write_file("copy", program.bytes, program.size, 0700);
    buffer_free(&program);
    struct stat status;
    assert_int_equal(stat("copy", &status), 0);
    struct buffer maps = {0};
    struct buffer path = {0};
    struct mapping mapping = {0};
    assert_true(file_read(&maps, READ_LIMIT, "/proc/self/maps"));
    for (const char *text = maps.bytes; (uintptr_t)probed_function - mapping.start >= mapping.size;)
        assert_true(maps_next(&text, &mapping, &path));
    buffer_truncate(&path, 0);
    buffer_printf(&path, "%s/copy", fixture->directory);
    mapping.start += shift;
    mapping.path = path.bytes;
    mapping.inode = status.st_ino;
    mapping.device_major = major(status.st_dev);
    mapping.device_minor = minor(status.st_dev);
    symbolizer_map(fixture->symbolizer, getpid(), &mapping);
    buffer_free(&maps);
    buffer_free(&path);
}

static void a_file_truncated_under_us_costs_only_its_names(void **state)
{
    const struct fixture *fixture = *state;
    map_copy(fixture, 0);
    const struct code_function *function = probed_in(fixture->symbolizer, getpid());
    assert_string_equal(function->name, "probed_function");
    assert_int_equal(truncate("copy", 0), 0);
    const struct code_location other =
        symbolizer_locate(fixture->symbolizer, getpid(), (uintptr_t)probed_callee, false);
    assert_true(text_starts_with(other.function->name, "copy+0x"));
    struct listing *listing = symbolizer_annotate(fixture->symbolizer, function->id);
    assert_true(listing->note && !listing->lines.count);
    listing_free(listing);
}

/* Unwinds a sample in bare_code whose stack and link register suggest `caller`. The unwinder still
 * needs the sampled frame after it has looked that up. */
static void assert_caller_is_rejected(struct symbolizer *symbolizer, uint64_t caller)
{
    const struct abi *abi = abi_of(false);
    if (!abi) {
        print_message("stacks are not unwound on this CPU\n");
        skip();
        return;
    }
    const uint64_t pc = (uintptr_t)bare_code;
    uint64_t registers[CFI_REGISTERS + 1];
    for (size_t i = 0, count = 0; i < abi->perf_count; i++)
        if (abi->from_perf[i] != NO_REGISTER)
            registers[count++] = abi->from_perf[i] == abi->pc ? pc : caller;
    const struct stack_capture capture = {.pid = getpid(),
                                          .ip = pc,
                                          .registers = registers,
                                          .register_mask = symbolizer_register_mask(),
                                          .memory = (const uint8_t *)&caller,
                                          .memory_size = sizeof(caller)};
    const struct code_function *frames[STACK_MAX_FRAMES];
    assert_int_equal(symbolizer_unwind(symbolizer, &capture, frames), 2);
    assert_string_equal(frames[0]->name, "bare_code");
    assert_string_equal(frames[1]->name, "[truncated]");
}

static void a_walk_survives_the_unwind_cache_filling_up(void **state)
{
    struct symbolizer *symbolizer = ((struct fixture *)*state)->symbolizer;
    for (uint64_t i = 0; i < 2 * (uint64_t)UNWIND_CACHE_LIMIT; i++)
        assert_caller_is_rejected(symbolizer, (uintptr_t)bare_code + ABI_CALL_SIZE + i);
}

/* The second mapping is first needed in mid-walk, and replaces the first one's truncated file. */
static void a_walk_survives_its_module_being_loaded_again(void **state)
{
    const struct fixture *fixture = *state;
    const uint64_t shift = UINT64_C(1) << 32;
    const uint64_t caller = (uintptr_t)bare_code + ABI_CALL_SIZE;
    map_copy(fixture, 0);
    assert_caller_is_rejected(fixture->symbolizer, caller);
    assert_int_equal(truncate("copy", 0), 0);
    map_copy(fixture, shift);
    assert_caller_is_rejected(fixture->symbolizer, caller + shift);
}

static void a_function_is_listed_with_its_source_and_callees(void **state)
{
    struct symbolizer *symbolizer = ((struct fixture *)*state)->symbolizer;
    const struct code_function *function = probed_in(symbolizer, getpid());
    struct listing *listing = symbolizer_annotate(symbolizer, function->id);
    uint64_t next = function->start;
    bool names_callee = false;
    bool quotes_source = false;
    bool quotes_call = false;
    bool gives_origin = false;
    vec_each (line, &listing->lines) {
        if (line->kind == LISTING_INSTRUCTION) {
            assert_int_equal(line->address, next);
            next += line->size;
        }
        names_callee |= text_ends_with(line->text, " <probed_callee>");
        quotes_source |= strcmp(line->text, "    sink = 4242;") == 0;
        quotes_call |= strcmp(line->text, "    probed_inlined();") == 0;
        gives_origin |= strstr(line->text, "; test_symbolizer.c:") != NULL;
        assert_string_not_equal(line->text, "    sink = 1717;");
    }
    assert_true(names_callee);
    /* The build may have left out or remapped the debug information. */
    assert_true((quotes_source && quotes_call && gives_origin) || listing->note);
    listing_free(listing);
}

static void a_jit_map_is_read_though_its_process_has_ended(void **state)
{
    struct symbolizer *symbolizer = ((struct fixture *)*state)->symbolizer;
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    assert_int_equal(waitpid(child, NULL, 0), child);
    char *path = xasprintf("/tmp/perf-%d.map", child);
    const char line[] = "1000 10 compiled\n";
    write_file(path, line, strlen(line), 0600);
    symbolizer_map(
        symbolizer, child,
        &(struct mapping){.start = 0x1000, .size = 0x1000, .path = "//anon", .executable = true});
    const char *name = symbolizer_locate(symbolizer, child, 0x1008, false).function->name;
    unlink(path);
    free(path);
    assert_string_equal(name, "compiled");
}

static void the_kernel_is_named_alike_when_it_is_read_ahead(void **state)
{
    struct symbolizer *symbolizer = ((struct fixture *)*state)->symbolizer;
    char first_line[64] = "";
    file_read_start(first_line, sizeof(first_line), "/proc/kallsyms");
    const uint64_t address = strtoull(first_line, NULL, 16) + (1 << 20);
    struct symbolizer *ahead = symbolizer_create();
    symbolizer_expect_kernel(ahead);
    assert_string_equal(symbolizer_locate(ahead, 0, address, true).function->name,
                        symbolizer_locate(symbolizer, 0, address, true).function->name);
    symbolizer_destroy(ahead);
}

static void data_is_named(void **state)
{
    struct symbolizer *symbolizer = ((struct fixture *)*state)->symbolizer;
    const uintptr_t stack = (uintptr_t)__builtin_frame_address(0);
    symbolizer_note_stack(symbolizer, getpid(), stack, "worker");
    const struct {
        uint64_t address;
        enum data_kind kind;
        const char *name;
    } cases[] = {
        {(uintptr_t)zeroed_array, DATA_GLOBAL, "zeroed_array"},
        {(uintptr_t)zeroed_array + sizeof(zeroed_array) - 1, DATA_GLOBAL, "zeroed_array"},
        {stack, DATA_STACK, "[stack of worker]"},
        {8, DATA_UNKNOWN, "[unknown]"},
        {UINT64_MAX - 8, DATA_KERNEL, "[kernel]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct data_object *object =
            symbolizer_locate_data(symbolizer, getpid(), cases[i].address);
        assert_string_equal(object->name, cases[i].name);
        assert_int_equal(object->kind, cases[i].kind);
    }
}

static bool can_open(const struct target_fs *fs, const char *directory, const char *name,
                     enum target_access access)
{
    char *path = xasprintf("%s/%s", directory, name);
    int fd = target_fs_open(fs, path, access);
    const bool opened = fd >= 0;
    file_close(&fd);
    free(path);
    return opened;
}

static void paths_reach_only_regular_files_that_the_target_may_read(void **state)
{
    const char *directory = ((struct fixture *)*state)->directory;
    struct target_fs fs;
    assert_true(target_fs_init(&fs, getpid()));
    assert_int_equal(chmod(".", 0755) | mkdir("closed", 0700) | mkfifo("fifo", 0666), 0);
    assert_int_equal(symlink("closed/../open", "link") | symlink("loop", "loop"), 0);
    write_file("open", "x", 1, 0644);
    write_file("secret", "x", 1, 0600);
    write_file("closed/open", "x", 1, 0644);
    assert_true(can_open(&fs, directory, "link", ACCESS_OURS));
    assert_true(can_open(&fs, directory, "closed/./../closed//../secret", ACCESS_TARGETS));
    assert_false(can_open(&fs, directory, "link", ACCESS_NO_LINK));
    assert_false(can_open(&fs, directory, "loop", ACCESS_OURS));
    assert_false(can_open(&fs, directory, "fifo", ACCESS_OURS));
    assert_false(can_open(&fs, "/dev", "zero", ACCESS_OURS));
    fs.uid = STRANGER;
    fs.group_count = 0;
    assert_true(can_open(&fs, directory, "open", ACCESS_TARGETS));
    assert_false(can_open(&fs, directory, "secret", ACCESS_TARGETS));
    assert_false(can_open(&fs, directory, "closed/open", ACCESS_TARGETS));
}

static void no_link_leads_out_of_the_targets_root(void **state)
{
    const char *directory = ((struct fixture *)*state)->directory;
    if (geteuid() != 0) {
        print_message("chroot needs root\n");
        skip();
    }
    char *outside = xasprintf("%s/outside", directory);
    write_file(outside, "x", 1, 0644);
    assert_int_equal(mkdir("root", 0755) | symlink(outside, "root/absolute") |
                         symlink("../outside", "root/relative") |
                         symlink("/../../inside", "root/fair"),
                     0);
    free(outside);
    write_file("root/inside", "x", 1, 0644);
    int ends[2];
    char confined = 0;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    const pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        confined = (char)(chroot("root") == 0 && chdir("/") == 0);
        _exit(write(ends[1], &confined, 1) != 1 || read(ends[1], &confined, 1) != 0);
    }
    struct target_fs fs;
    assert_int_equal(read(ends[0], &confined, 1), 1);
    assert_true(target_fs_init(&fs, child));
    assert_int_equal(can_open(&fs, "", "fair", ACCESS_OURS), confined);
    assert_false(can_open(&fs, "", "absolute", ACCESS_OURS));
    assert_false(can_open(&fs, "", "relative", ACCESS_OURS));
    close(ends[0]);
    close(ends[1]);
    waitpid(child, NULL, 0);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(code_follows_fork_exec_and_exit),
        TEST(only_a_whole_listing_replaces_the_known_mappings),
        TEST(a_file_truncated_under_us_costs_only_its_names),
        TEST(a_walk_survives_the_unwind_cache_filling_up),
        TEST(a_walk_survives_its_module_being_loaded_again),
        TEST(a_function_is_listed_with_its_source_and_callees),
        TEST(a_jit_map_is_read_though_its_process_has_ended),
        TEST(the_kernel_is_named_alike_when_it_is_read_ahead),
        TEST(data_is_named),
        TEST(paths_reach_only_regular_files_that_the_target_may_read),
        TEST(no_link_leads_out_of_the_targets_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
