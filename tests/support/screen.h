/* The screen without a terminal, over the showcase: keys in, text out. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "showcase.h"
#include "ui/display.h"

struct fixture {
    struct showcase *showcase;
    struct display display;
    int width;
    int height;
    struct buffer text;
    struct buffer requests;
    VEC(const struct snapshot *) ticks;
};

/* For cmocka. Each starts at 80x24, after one tick. */
int with_counters(void **state);
int with_everything(void **state);
int in_ascii(void **state);
int tear_down(void **state);
/* One second of the showcase. */
void tick(struct fixture *fixture, double writer_load);
void press(struct fixture *fixture, uint32_t code, int x, int y);
void type(struct fixture *fixture, const char *keys);
const char *screen(struct fixture *fixture);
/* The first row that holds all the parts, which are separated by '|', in that order; or -1. */
int row_with(struct fixture *fixture, const char *parts);
void expect(struct fixture *fixture, const char *parts);
void expect_no(struct fixture *fixture, const char *parts);

#define TEST(name, with) cmocka_unit_test_setup_teardown(name, with, tear_down)
