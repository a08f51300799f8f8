/* scripts/check-includes passes a sound tree, and fails on each kind of fault. */
#include "tests/support/program.h"
#include "tests/support/testing.h"

static void each_fault_is_named(void **state)
{
    static const struct {
        const char *change, *complaint;
    } cases[] = {
        {"true", ""},
        {"mkdir -p worker/jobs; for i in $(seq 31); do : >worker/jobs/$i.c; done", ""},
        {"for i in $(seq 30); do : >acoustic/$i.c; done", "acoustic/ has over 30 source files"},
        {"include base/a.c base/files/b.h", "base/a.c may not include base/files/b.h"},
        {"include acoustic/c.h schemas/d.h", "acoustic/c.h may not include schemas/d.h"},
        {"include acoustic/c.h ../worker/d.h", "acoustic/c.h may not include ../worker/d.h"},
        {"include corpus/kaldi/e.c corpus/f.h", "corpus/kaldi/e.c may not include corpus/f.h"},
        {"include base/new/g.c base/a.h", "base/new/ has no row"},
        {"include base/a.h base/h.h; include base/h.h base/a.h", "in a circle"},
        {"echo 'int job_put(void);' >exchange/i.h", "may not mention a job"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = script_run(arena_printf(
            &test_arena,
            "set -e; check=$(realpath \"$DROVER_DOCS/../scripts/check-includes\")\n"
            "mkdir -p $1/%zu/exchange; cd $1/%zu\n"
            "include() { mkdir -p $(dirname $1); echo \"#include \\\"$2\\\"\" >>$1; }\n"
            "include base/files/b.h base/a.h; include acoustic/c.h base/files/b.h\n"
            "%s; \"$check\" .",
            i, i, cases[i].change));
        assert_contains(outcome.output, cases[i].complaint);
        assert_int_equal(outcome.status, *cases[i].complaint ? 1 : 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_fault_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
