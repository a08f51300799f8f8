#include "base/files/text_file.h"

#include "base/files/inputs.h"
#include "base/progress.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static bool starts_with(const struct buffer *raw, const char *mark, size_t bytes)
{
    return raw->size >= bytes && memcmp(raw->data, mark, bytes) == 0;
}

static const char *marked_encoding(const struct buffer *raw)
{
    return starts_with(raw, "\xff\xfe\0\0", 4)   ? "UTF-32LE"
           : starts_with(raw, "\0\0\xfe\xff", 4) ? "UTF-32BE"
           : starts_with(raw, "\xff\xfe", 2)     ? "UTF-16LE"
           : starts_with(raw, "\xfe\xff", 2)     ? "UTF-16BE"
                                                 : NULL;
}

/* Without a mark, UTF-16 shows itself by its high bytes: 0 for spaces, digits and Latin letters,
 * and as low as a control character for the alphabets from Greek to Thai. */
static const char *unmarked_encoding(const struct buffer *raw)
{
    enum { ALPHABETS_END = 0x0f };
    if (raw->size == 0 || raw->size % 2 != 0)
        return NULL;
    size_t low[2] = {0, 0};
    for (size_t i = 0; i < raw->size; i++) {
        unsigned char c = (unsigned char)raw->data[i];
        low[i % 2] += c < ALPHABETS_END && c != '\t' && c != '\n' && c != '\r';
    }
    return MAX(low[0], low[1]) <= raw->size / 4 || low[0] == low[1] ? NULL
           : low[1] > low[0]                                        ? "UTF-16LE"
                                                                    : "UTF-16BE";
}

static bool open_converter(const char *encoding, iconv_t *converter)
{
    *converter = iconv_open("UTF-8", encoding);
    return (intptr_t)*converter != -1;
}

bool text_encoding_is_known(const char *encoding)
{
    iconv_t converter;
    /* iconv takes "//IGNORE" as leave to drop bytes. */
    if (!*encoding || strchr(encoding, '/') || !open_converter(encoding, &converter))
        return false;
    iconv_close(converter);
    return true;
}

/* Appends as much as converts, and returns whether that was all. */
static bool convert(iconv_t converter, char *source, size_t bytes, struct buffer *out)
{
    enum { SPARE_BYTES = 64 };
    iconv(converter, NULL, NULL, NULL, NULL);
    for (bool is_flushed = false; !is_flushed;) {
        size_t room = 2 * bytes + SPARE_BYTES;
        char *target = buffer_extend(out, room);
        is_flushed = bytes == 0;
        size_t done = iconv(converter, is_flushed ? NULL : &source, &bytes, &target, &room);
        out->size -= room;
        out->data[out->size] = '\0';
        if (done == (size_t)-1 && errno != E2BIG)
            return false;
    }
    return true;
}

static int convert_file(struct buffer *text, const char *encoding, const char *path, size_t line,
                        struct error *err)
{
    iconv_t converter;
    if (!open_converter(encoding, &converter))
        return fail(err, FAULT_INPUT, "%s: this host cannot read %s; save the file as UTF-8", path,
                    encoding);
    struct buffer converted = {0};
    bool is_whole = convert(converter, text->data, text->size, &converted);
    iconv_close(converter);
    buffer_free(text);
    *text = converted;
    for (size_t i = 0; !is_whole && i < text->size; i++)
        line += text->data[i] == '\n';
    return is_whole ? 0
                    : fail(err, FAULT_INPUT, "%s:%zu: not %s; " TEXT_ENCODING_REMEDY, path, line,
                           encoding);
}

static size_t line_length(const struct buffer *text, size_t start)
{
    return strcspn(text->data + start, "\r\n");
}

static bool line_is_valid(char *line, size_t length)
{
    char end = line[length];
    line[length] = '\0';
    bool is_valid = text_is_valid(line);
    line[length] = end;
    return is_valid;
}

struct line_counts text_count_lines(struct buffer *text)
{
    struct line_counts counts = {0};
    for (size_t at = 0, length = 0; at < text->size; at += length + 1) {
        length = line_length(text, at);
        size_t ascii = 0;
        while (ascii < length && (unsigned char)text->data[at + ascii] < 0x80)
            ascii++;
        counts.all++;
        if (ascii < length && line_is_valid(text->data + at, length))
            counts.foreign++;
        else if (ascii < length && counts.invalid++ == 0)
            counts.first_invalid = counts.all;
    }
    return counts;
}

void text_convert_invalid_lines(struct buffer *text, const char *encoding)
{
    iconv_t converter;
    if (text->size == 0 || !open_converter(encoding, &converter))
        return;
    struct buffer converted = {0};
    for (size_t at = 0, length = 0; at < text->size; at += length + 1) {
        length = line_length(text, at);
        size_t before = converted.size;
        if (line_is_valid(text->data + at, length) ||
            !convert(converter, text->data + at, length, &converted)) {
            converted.size = before;
            buffer_add(&converted, text->data + at, length);
        }
        buffer_add(&converted, text->data + at + length, at + length < text->size);
    }
    iconv_close(converter);
    buffer_free(text);
    *text = converted;
}

static int decode(struct buffer *text, const char *given, const char *path, size_t line,
                  struct error *err)
{
    bool is_given = *given && strcmp(given, "auto") != 0;
    const char *encoding = marked_encoding(text);
    encoding = encoding ? encoding : unmarked_encoding(text);
    if (encoding || !is_given)
        return encoding ? convert_file(text, encoding, path, line, err) : 0;
    struct line_counts counts = text_count_lines(text);
    bool has_zeros = strlen(text->data) < text->size;
    if (has_zeros || counts.invalid > counts.foreign)
        return convert_file(text, given, path, line, err);
    if (counts.invalid > 0)
        text_convert_invalid_lines(text, given);
    return 0;
}

/* The length of the line end that starts here, or 0. */
static size_t line_end_length(const char *at)
{
    static const char *const ends[] = {"\r\r\n",   "\r\n",         "\r",          "\n",
                                       "\xc2\x85", "\xe2\x80\xa8", "\xe2\x80\xa9"};
    for (size_t i = 0; i < COUNT_OF(ends) && (*at <= '\r' || (unsigned char)*at >= 0x80); i++) {
        if (*at == *ends[i] && strncmp(at, ends[i], strlen(ends[i])) == 0)
            return strlen(ends[i]);
    }
    return 0;
}

/* `line` is the number of the text's first line in the file. */
static int unify_lines(struct buffer *out, const char *path, size_t line, struct error *err)
{
    static const char mark[] = "\xef\xbb\xbf";
    size_t kept = 0;
    for (size_t i = 0; i < out->size;) {
        const char *at = out->data + i;
        if ((unsigned char)*at > '\r' && (unsigned char)*at < 0xc2) {
            out->data[kept++] = out->data[i++];
            continue;
        }
        /* Files that were joined have a mark at the start of each. */
        if ((kept == 0 || out->data[kept - 1] == '\n') && strncmp(at, mark, strlen(mark)) == 0) {
            i += strlen(mark);
            continue;
        }
        if (*at == '\0')
            return fail(err, FAULT_INPUT,
                        "%s:%zu: a NUL byte, so this is not text; " TEXT_ENCODING_REMEDY, path,
                        line);
        size_t end = line_end_length(at);
        out->data[kept++] = (char)(end ? '\n' : *at);
        line += end > 0;
        i += MAX(end, 1U);
    }
    /* DOS ended a file with Ctrl-Z. */
    out->size = kept - (kept > 0 && out->data[kept - 1] == '\x1a');
    out->data[out->size] = '\0';
    return 0;
}

int text_read_file(const char *path, const char *encoding, size_t bytes_max, struct buffer *out,
                   struct error *err)
{
    bool failed = input_read(path, bytes_max, out, err) || decode(out, encoding, path, 1, err) ||
                  unify_lines(out, path, 1, err);
    return failed ? -1 : 0;
}

int text_read_valid_file(const char *path, const char *encoding, size_t bytes_max,
                         struct buffer *out, struct error *err)
{
    if (text_read_file(path, encoding, bytes_max, out, err))
        return -1;
    return text_is_valid(out->data)
               ? 0
               : fail(err, FAULT_INPUT, "%s:%zu: not UTF-8; " TEXT_ENCODING_REMEDY, path,
                      text_count_lines(out).first_invalid);
}

struct line_reader {
    const char *path, *encoding;
    const char *wide; /* the file's UTF-16 or UTF-32, or NULL */
    size_t line;      /* the number of the next */
    bool keeps_invalid;
    int (*take)(void *context, char *line, struct error *err);
    void *context;
};

/* The bytes up to the last line end of this kind after `from`, or 0. */
static size_t whole_lines(const struct buffer *raw, size_t from, const char *wide, char end)
{
    size_t width = !wide ? 1 : strstr(wide, "32") ? 4 : 2;
    char unit[4] = {0};
    unit[wide && strstr(wide, "BE") ? width - 1 : 0] = end;
    for (size_t at = raw->size / width * width; at >= from + width; at -= width) {
        if (memcmp(raw->data + at - width, unit, width) == 0)
            return at;
    }
    return 0;
}

/* Takes so many bytes off the front of `raw`. */
static int take_lines(struct line_reader *r, struct buffer *raw, size_t bytes, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_add(&text, raw->data, bytes);
    raw->size -= bytes;
    memmove(raw->data, raw->data + bytes, raw->size);
    if ((r->wide ? convert_file(&text, r->wide, r->path, r->line, err)
                 : decode(&text, r->encoding, r->path, r->line, err)) ||
        unify_lines(&text, r->path, r->line, err))
        return -1;
    char *cursor = text.data;
    for (char *line; (line = text_next_line(&cursor)); r->line++) {
        if (!r->keeps_invalid && !text_is_valid(line))
            return fail(err, FAULT_INPUT, "%s:%zu: not UTF-8; " TEXT_ENCODING_REMEDY, r->path,
                        r->line);
        if (r->take(r->context, line, err))
            return -1;
    }
    return 0;
}

/* Closes the file. */
static int read_lines(struct line_reader r, gzFile file, struct error *err)
{
    enum { BLOCK_BYTES = 1 << 18 };
    if (!file)
        return fail_errno(err, FAULT_INPUT, "cannot open %s", r.path);
    SCOPED(buffer_free) struct buffer raw = {0};
    int status = 0;
    for (bool is_first = true, is_last = false; status == 0 && !is_last; is_first = false) {
        size_t before = raw.size;
        progress_tick();
        raw.size = before + gzfread(buffer_extend(&raw, BLOCK_BYTES), 1, BLOCK_BYTES, file);
        is_last = raw.size < before + BLOCK_BYTES;
        if (is_first)
            r.wide = marked_encoding(&raw) ? marked_encoding(&raw) : unmarked_encoding(&raw);
        size_t bytes = is_last ? raw.size : whole_lines(&raw, before, r.wide, '\n');
        bytes = bytes ? bytes : whole_lines(&raw, before, r.wide, '\r');
        int code = Z_OK;
        const char *cause = gzerror(file, &code);
        if (code != Z_OK)
            status = fail(err, FAULT_INPUT, "cannot read %s", cause);
        else if (bytes > 0)
            status = take_lines(&r, &raw, bytes, err);
    }
    gzclose(file);
    return status;
}

int text_read_lines(const char *path, const char *encoding,
                    int (*take)(void *context, char *line, struct error *err), void *context,
                    struct error *err)
{
    gzFile file = strcmp(path, "-") == 0 ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
    return read_lines((struct line_reader){path, encoding, NULL, 1, false, take, context}, file,
                      err);
}

int text_read_input_lines(const char *path, const char *encoding,
                          int (*take)(void *context, char *line, struct error *err), void *context,
                          struct error *err)
{
    const char *local = input_local(path);
    return read_lines((struct line_reader){path, encoding, NULL, 1, true, take, context},
                      local ? gzopen(local, "rbe") : NULL, err);
}
