/* What all tests share: cmocka, a few assertions, and a scratch folder. */
#ifndef DROVER_TESTS_SUPPORT_TESTING_H
#define DROVER_TESTS_SUPPORT_TESTING_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"

/* Both cmocka and base/error.h define this; tests use fail_test(). */
#undef fail
#include <cmocka.h>

_Noreturn void fail_test_at(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define fail_test(...) fail_test_at(__FILE__, __LINE__, __VA_ARGS__)

/* Unlike cmocka's assertions, these are known to analysers not to return on failure. */
#define require(condition) ((condition) ? (void)0 : fail_test("%s is false", #condition))
#define assert_near(value, expected, tolerance)                                                    \
    check_near(value, expected, tolerance, #value, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
/* For a call that returns 0 on success and fills `test_error`. */
#define assert_ok(call) ((call) == 0 ? (void)0 : fail_test("%s: %s", #call, test_error.message))

void check_near(double value, double expected, double tolerance, const char *name, const char *file,
                int line);
void check_contains(const char *text, const char *part, const char *file, int line);

extern struct error test_error;
/* Freed, and the scratch folder removed, when the program ends. */
extern struct arena test_arena;

/* A path in the scratch folder. */
const char *scratch(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* These make any missing folders, and return the path. */
const char *write_bytes(const char *path, const void *data, size_t bytes);
const char *write_text(const char *path, const char *text);
char *read_text(const char *path);
/* Pieces of `text` that equal `part`. */
int count_of(const char *text, const char *part);

/* A reader over a buffer's bytes. */
struct reader reader_of(const struct buffer *buffer);

#endif
