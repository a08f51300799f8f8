#include "corpus/kaldi/ark.h"

#include "base/files/inputs.h"
#include "base/progress.h"
#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TOKEN_BYTES_MAX = 4096, READ_BYTES = 1 << 20, BUFFER_BYTES = 1 << 15 };

void ark_open(struct ark *ark, const char *path, int64_t offset)
{
    if (!ark->file || ark->failed || strcmp(ark->path, path) != 0) {
        ark_close(ark);
        ark->path = mem_strdup(path);
        const char *local = strcmp(path, "-") == 0 ? "/dev/stdin" : input_local(path);
        ark->file = local ? gzopen(local, "rbe") : NULL;
        if (!ark->file) {
            ark->failed = true;
            error_set_errno(&ark->failure, FAULT_INPUT, "cannot open %s", path);
            return;
        }
        gzbuffer(ark->file, BUFFER_BYTES);
        /* Until zlib has seen that a file is plain, it seeks by reading. */
        gzdirect(ark->file);
    }
    buffer_clear(&ark->key);
    if (offset != gztell(ark->file) && gzseek(ark->file, offset, SEEK_SET) != offset)
        ark_fail_truncated(ark);
}

void ark_open_bytes(struct ark *ark, const char *name, const struct buffer *bytes)
{
    ark_close(ark);
    ark->path = mem_strdup(name);
    int fd = memfd_create("ark", MFD_CLOEXEC);
    if (fd >= 0 && pwrite(fd, bytes->data, bytes->size, 0) == (ssize_t)bytes->size)
        ark->file = gzdopen(fd, "rb");
    if (!ark->file) {
        ark->failed = true;
        error_set_errno(&ark->failure, FAULT_SYSTEM, "cannot hold %s in memory", name);
        close(fd);
    } else if (!gzdirect(ark->file)) {
        ark_fail(ark, "is gzipped; unpack it");
    }
}

void ark_close(struct ark *ark)
{
    if (ark->file)
        gzclose(ark->file);
    free(ark->path);
    buffer_free(&ark->key);
    buffer_free(&ark->token);
    ark->file = NULL;
    ark->path = NULL;
    ark->failed = false;
}

int ark_check(const struct ark *ark, struct error *err)
{
    if (ark->failed)
        *err = ark->failure;
    return ark->failed ? -1 : 0;
}

void ark_fail(struct ark *ark, const char *format, ...)
{
    if (ark->failed)
        return;
    char what[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    ark->failed = true;
    error_set(&ark->failure, FAULT_INPUT, "%s, byte %lld: the entry '%.*s' %s", ark->path,
              (long long)gztell(ark->file), text_fit(buffer_text(&ark->key), 80),
              buffer_text(&ark->key), what);
}

void ark_fail_truncated(struct ark *ark)
{
    ark_fail(ark, "is cut short; write or copy the archive again");
}

static int look(struct ark *ark)
{
    int next = ark->failed ? EOF : gzgetc(ark->file);
    if (next != EOF)
        return gzungetc(next, ark->file);
    int code = Z_OK;
    const char *cause = ark->failed ? "" : gzerror(ark->file, &code);
    if (code == Z_BUF_ERROR)
        ark_fail_truncated(ark);
    else if (code != Z_OK)
        ark_fail(ark, "cannot be read (%s); write or copy the archive again", cause);
    return EOF;
}

int ark_byte(struct ark *ark)
{
    int next = ark->failed ? EOF : gzgetc(ark->file);
    if (next == EOF)
        ark_fail_truncated(ark);
    return MAX(next, 0);
}

int ark_peek_on_line(struct ark *ark)
{
    int next = look(ark);
    for (; !ark->is_binary && next != '\n' && next != '\r' && isspace(next); next = look(ark))
        ark_byte(ark);
    return !ark->is_binary && next == '\r' ? '\n' : next;
}

int ark_peek(struct ark *ark)
{
    int next = look(ark);
    for (; !ark->is_binary && isspace(next); next = look(ark))
        ark_byte(ark);
    return next;
}

/* Reads a word, and the one space after it. */
static void read_word(struct ark *ark, struct buffer *word)
{
    buffer_clear(word);
    ark_peek(ark);
    int next = ark_byte(ark);
    for (; !ark->failed && next > ' ' && word->size < TOKEN_BYTES_MAX; next = ark_byte(ark))
        *buffer_extend(word, 1) = (char)next;
    if (!ark->failed && (next == '\n' || next == '\r'))
        gzungetc(next, ark->file);
    if (!isspace(next))
        ark_fail(ark, "is not as in a Kaldi archive; check the file, and any offset into it");
}

bool ark_next_key(struct ark *ark)
{
    static const char mark[] = "\xef\xbb\xbf";
    ark->is_binary = false;
    if (ark_peek(ark) == EOF)
        return false;
    read_word(ark, &ark->key);
    if (strncmp(buffer_text(&ark->key), mark, strlen(mark)) == 0) {
        ark->key.size -= strlen(mark);
        memmove(ark->key.data, ark->key.data + strlen(mark), ark->key.size + 1);
    }
    progress_tick();
    return !ark->failed;
}

void ark_begin_object(struct ark *ark)
{
    int first = look(ark);
    ark->is_binary = first == '\0';
    if (first == EOF)
        ark_fail_truncated(ark);
    if (ark->is_binary)
        ark_byte(ark);
    if (ark->is_binary && ark_byte(ark) != 'B')
        ark_fail(ark, "is neither binary nor text; check the file, and any offset into it");
}

const char *ark_token(struct ark *ark)
{
    read_word(ark, &ark->token);
    return ark->failed ? "" : buffer_text(&ark->token);
}

void ark_expect(struct ark *ark, const char *token)
{
    if (strcmp(ark_token(ark), token) != 0)
        ark_fail(ark, "has '%.*s' where '%s' belongs; check what kind of table this is",
                 text_fit(buffer_text(&ark->token), 40), buffer_text(&ark->token), token);
}

void ark_bytes(struct ark *ark, size_t count, struct buffer *bytes)
{
    buffer_clear(bytes);
    while (bytes->size < count && !ark->failed) {
        unsigned part = (unsigned)MIN(count - bytes->size, (size_t)READ_BYTES);
        if (gzread(ark->file, buffer_extend(bytes, part), part) != (int)part)
            ark_fail_truncated(ark);
    }
}

static int32_t bounded(struct ark *ark, long long value, int32_t low, int32_t high)
{
    if (value < low || value > high)
        ark_fail(ark, "has the number %lld where %d to %d is allowed; check the file", value, low,
                 high);
    return ark->failed ? CLAMP(0, low, high) : (int32_t)value;
}

int32_t ark_parse_int(struct ark *ark, const char *text, int32_t low, int32_t high)
{
    char *end = NULL;
    long long value = strtoll(text, &end, 10);
    if (end == text || *end)
        ark_fail(ark, "has '%.*s' where a whole number belongs; check what kind of table this is",
                 text_fit(text, 40), text);
    return bounded(ark, value, low, high);
}

float ark_parse_float(struct ark *ark, const char *text)
{
    char *end = NULL;
    float value = strtof(text, &end);
    if (end == text || *end)
        ark_fail(ark, "has '%.*s' where a number belongs; correct it", text_fit(text, 40), text);
    return value;
}

/* A binary number comes after a byte that gives its size. */
static uint32_t four_bytes(struct ark *ark)
{
    uint32_t bits = 0;
    if (ark_byte(ark) != sizeof bits)
        ark_fail(ark, "has a number that is not of 4 bytes; check what kind of table this is");
    for (size_t i = 0; i < sizeof bits; i++)
        bits |= (uint32_t)ark_byte(ark) << 8 * i;
    return bits;
}

int32_t ark_int(struct ark *ark, int32_t low, int32_t high)
{
    return ark->is_binary ? bounded(ark, (int32_t)four_bytes(ark), low, high)
                          : ark_parse_int(ark, ark_token(ark), low, high);
}

float ark_float(struct ark *ark)
{
    if (!ark->is_binary)
        return ark_parse_float(ark, ark_token(ark));
    uint32_t bits = four_bytes(ark);
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}
