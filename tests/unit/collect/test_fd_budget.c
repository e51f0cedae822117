/* Closing a descriptor without waiting for the kernel. A pipe stands for the event. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <poll.h>
#include <unistd.h>

#include "kernel/fd_budget.h"

static void a_descriptor_that_is_closed_later_does_close(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    struct fd_budget budget = {.kernel = kernel_linux(), .allowed = 1, .used = 1};
    fd_budget_close_later(&budget, ends[1]);
    assert_int_equal(fd_budget_spare(&budget), 1);
    struct pollfd reader = {.fd = ends[0]};
    assert_int_equal(poll(&reader, 1, 60000), 1);
    assert_int_equal(reader.revents, POLLHUP);
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_descriptor_that_is_closed_later_does_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
