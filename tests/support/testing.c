#include "tests/support/testing.h"

#include <ftw.h>

#include "base/files/file.h"

struct error test_error;
struct arena test_arena;

static char *folder;

void fail_test_at(const char *file, int line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputs("\n", stderr);
    _fail(file, line);
    abort();
}

void check_near(double value, double expected, double tolerance, const char *name, const char *file,
                int line)
{
    if (!(fabs(value - expected) <= tolerance))
        fail_test_at(file, line, "%s is %.9g, not within %g of %.9g", name, value, tolerance,
                     expected);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!strstr(text, part))
        fail_test_at(file, line, "\"%s\" is not in:\n%s", part, text);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

/* No folder can be made there, so a test has a cache only if it names its own. */
__attribute__((constructor)) static void hide_user_cache(void)
{
    setenv("XDG_CACHE_HOME", "/dev/null", 1);
}

__attribute__((destructor)) static void clean_up(void)
{
    if (folder)
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    arena_free(&test_arena);
}

const char *scratch(const char *format, ...)
{
    if (!folder) {
        folder = mkdtemp(
            arena_printf(&test_arena, "%s/drover-test-XXXXXX",
                         path_absolute(NULL, getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp").text));
        require(folder);
    }
    char name[512];
    va_list args;
    va_start(args, format);
    vsnprintf(name, sizeof name, format, args);
    va_end(args);
    return arena_printf(&test_arena, "%s/%s", folder, name);
}

const char *write_bytes(const char *path, const void *data, size_t bytes)
{
    int status = folder_make(path_parent(path).text, &test_error);
    assert_ok(status);
    assert_ok(file_write(path, data, bytes, NOT_DURABLE, &test_error));
    return path;
}

const char *write_text(const char *path, const char *text)
{
    return write_bytes(path, text, strlen(text));
}

char *read_text(const char *path)
{
    struct buffer text = {0};
    assert_ok(file_read(path, SIZE_MAX / 4, &text, &test_error));
    char *copy = arena_strndup(&test_arena, text.data, text.size);
    buffer_free(&text);
    return copy;
}

int count_of(const char *text, const char *part)
{
    int count = 0;
    for (text = strstr(text, part); text; text = strstr(text + 1, part))
        count++;
    return count;
}

struct reader reader_of(const struct buffer *buffer)
{
    return (struct reader){buffer->data, buffer->size, 0, false};
}
