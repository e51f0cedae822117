#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/kept_file.h"

enum {
    FILES = 200
};

static int open_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 2 * FILES; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void each_read_is_fresh_and_opens_nothing_more(void **state)
{
    (void)state;
    const char *const names[] = {"first", "second", "third"};
    const int before = open_descriptors();
    kept_files_begin();
    for (size_t i = 0; i < 3; i++) {
        char name[32];
        prctl(PR_SET_NAME, names[i]);
        assert_true(kept_file_read(name, sizeof(name), "/proc/%d/comm", getpid()));
        assert_string_equal(name, names[i]);
        assert_int_equal(open_descriptors(), before + 1);
    }
    kept_files_end();
    assert_int_equal(open_descriptors(), before);
}

static void a_task_that_is_gone_fails_as_if_it_were_opened(void **state)
{
    (void)state;
    char text[32];
    const pid_t child = fork();
    if (child == 0)
        _exit(pause());
    assert_true(child > 0);
    kept_files_begin();
    const bool alive = kept_file_read(text, sizeof(text), "/proc/%d/stat", child);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_true(alive);
    assert_false(kept_file_read(text, sizeof(text), "/proc/%d/stat", child));
    assert_int_equal(errno, ENOENT);
    assert_string_equal(text, "");
    kept_files_end();
}

static void few_stay_open(void **state)
{
    (void)state;
    char slashes[FILES + 1] = "";
    const int before = open_descriptors();
    kept_files_begin();
    for (size_t i = 0; i < FILES; i++) {
        char text[32];
        slashes[i] = '/';
        assert_true(kept_file_read(text, sizeof(text), "/proc/self%sstat", slashes));
    }
    assert_in_range(open_descriptors() - before, 1, 64);
    kept_files_end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_read_is_fresh_and_opens_nothing_more),
        cmocka_unit_test(a_task_that_is_gone_fails_as_if_it_were_opened),
        cmocka_unit_test(few_stay_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
