/* A workspace's layout in a GPU's memory, for which the CPU's stands in. */
#include "base/random.h"
#include "compute/workspace.h"
#include "tests/support/testing.h"

enum { PARTS_MAX = 40, SMALL_BYTES = 3000, LARGE_BYTES = 100000 };

static int small_uploads;

static void count_upload(struct backend *b, void *memory, const void *host, size_t bytes)
{
    small_uploads += bytes < LARGE_BYTES;
    memcpy(memory, host, bytes);
}

static struct workspace open_pretended(void)
{
    static struct backend_ops ops;
    static struct speech_ops speech;
    struct backend *b = backend_open_cpu();
    ops = *b->ops;
    ops.upload = count_upload;
    ops.speech = &speech;
    b->ops = &ops;
    struct workspace w;
    assert_ok(workspace_open(&w, b, 0, (8 << 20) + 1, &test_error));
    require(!w.is_host);
    return w;
}

static void close_pretended(struct workspace *w)
{
    workspace_close(w);
    backend_close(w->backend);
}

static void parts_keep_their_contents_through_any_rewinding(void **state)
{
    static char host[LARGE_BYTES];
    struct {
        const char *memory;
        size_t bytes, mark;
    } parts[PARTS_MAX];
    struct workspace w = open_pretended();
    struct rng rng = {1};
    for (int32_t round = 0, count = 0; round < 50; round++) {
        for (; count < PARTS_MAX; count++) {
            size_t bytes = rng_below(&rng, 4) ? (size_t)rng_below(&rng, SMALL_BYTES) : LARGE_BYTES;
            parts[count].bytes = bytes;
            parts[count].mark = w.used;
            parts[count].memory = rng_below(&rng, 2)
                                      ? workspace_put(&w, memset(host, count, bytes), bytes, 1)
                                      : memset(workspace_take(&w, bytes, 1), count, bytes);
        }
        workspace_ops(&w);
        for (int32_t i = 0; i < count; i++) {
            assert_int_equal((parts[i].memory - w.block) % WORKSPACE_ALIGNMENT, 0);
            require(memcmp(parts[i].memory, memset(host, i, parts[i].bytes), parts[i].bytes) == 0);
        }
        count = rng_below(&rng, PARTS_MAX);
        workspace_rewind(&w, parts[count].mark);
    }
    workspace_rewind(&w, 0);
    require(workspace_put(&w, host, 1, 1) == w.block);
    close_pretended(&w);
}

static void small_arrays_go_in_one_upload_whatever_comes_between(void **state)
{
    static const char host[LARGE_BYTES];
    struct workspace w = open_pretended();
    small_uploads = 0;
    for (int i = 0; i < 10; i++) {
        workspace_put(&w, host, SMALL_BYTES, 1);
        workspace_take(&w, SMALL_BYTES, 1);
        workspace_put(&w, host, LARGE_BYTES, 1);
    }
    workspace_ops(&w);
    assert_int_equal(small_uploads, 1);
    close_pretended(&w);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_keep_their_contents_through_any_rewinding),
        cmocka_unit_test(small_arrays_go_in_one_upload_whatever_comes_between)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
