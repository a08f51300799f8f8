#include "base/files/text_file.h"

#include "base/files/inputs.h"
#include "base/progress.h"

#include <string.h>
#include <unicode/ucnv.h>
#include <unicode/ucnv_cb.h>
#include <unistd.h>
#include <zlib.h>

struct decoder {
    const char *name;
    UConverter *source, *utf8; /* NULL if the file is in UTF-8 */
    UChar pivot[1024], *pivot_from, *pivot_to;
};

static void decoder_close(struct decoder *d)
{
    ucnv_close(d->source);
    ucnv_close(d->utf8);
}

static bool is_named(const char *encoding)
{
    return *encoding && strcmp(encoding, "auto") != 0;
}

const char *text_encoding_name(const char *encoding)
{
    return is_named(encoding) ? encoding : "UTF-8";
}

bool text_encoding_is_known(const char *encoding)
{
    UErrorCode status = U_ZERO_ERROR;
    return *encoding && (!is_named(encoding) || ucnv_countAliases(encoding, &status) > 0);
}

/* Bytes that do not decode become a lone surrogate, and that becomes 0xff, which no UTF-8 holds. */
static void mark_undecoded(const void *context, UConverterToUnicodeArgs *args, const char *bytes,
                           int32_t count, UConverterCallbackReason reason, UErrorCode *status)
{
    (void)context, (void)bytes, (void)count;
    if (reason > UCNV_IRREGULAR)
        return;
    *status = U_ZERO_ERROR;
    ucnv_cbToUWriteUChars(args, &(UChar){0xdc00}, 1, 0, status);
}

/* `start` holds the file's first bytes. */
static int decoder_open(struct decoder *d, const char *encoding, const struct buffer *start,
                        const char *path, struct error *err)
{
    UErrorCode status = U_ZERO_ERROR;
    const char *marked = ucnv_detectUnicodeSignature(
        buffer_text(start), (int32_t)MIN(start->size, sizeof(int64_t)), NULL, &status);
    d->name = marked && !is_named(encoding) ? marked : text_encoding_name(encoding);
    const char *standard = ucnv_getAlias(d->name, 0, &status);
    if (marked && standard && strncmp(marked, standard, strlen(standard)) != 0)
        return fail(err, FAULT_INPUT,
                    "%s:1: not %s, for it has the byte-order mark of %s; save the files in one "
                    "encoding, or give a lexicon its own with input.lexicon_encoding",
                    path, d->name, marked);
    if (standard && strcmp(standard, "UTF-8") == 0)
        return 0;
    d->source = ucnv_open(d->name, &status);
    d->utf8 = ucnv_open("UTF-8", &status);
    ucnv_setToUCallBack(d->source, mark_undecoded, NULL, NULL, NULL, &status);
    ucnv_setSubstChars(d->utf8, "\xff", 1, &status);
    d->pivot_from = d->pivot_to = d->pivot;
    return U_SUCCESS(status)
               ? 0
               : fail(err, FAULT_INPUT, "%s: this host cannot read %s; save the file as UTF-8",
                      path, d->name);
}

/* Appends the text of the file's next bytes. */
static void decode(struct decoder *d, const struct buffer *raw, bool is_last, struct buffer *out)
{
    enum { ROOM = 1 << 12 };
    const char *source = buffer_text(raw);
    const char *end = source + raw->size;
    if (!d->source)
        buffer_add(out, source, raw->size);
    for (bool is_done = !d->source; !is_done;) {
        UErrorCode status = U_ZERO_ERROR;
        char *target = buffer_extend(out, ROOM);
        ucnv_convertEx(d->utf8, d->source, &target, target + ROOM, &source, end, d->pivot,
                       &d->pivot_from, &d->pivot_to, d->pivot + COUNT_OF(d->pivot), false, is_last,
                       &status);
        out->size = (size_t)(target - out->data);
        out->data[out->size] = '\0';
        is_done = status != U_BUFFER_OVERFLOW_ERROR;
    }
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

/* `line` is the number of the text's first line in the file. In a table, what one row holds must
 * not cost another: Unicode's line ends are text, and a later NUL is a byte that did not decode. */
static int unify_lines(struct buffer *out, const char *path, size_t line, bool is_table,
                       struct error *err)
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
        if (*at == '\0' && is_table && line > 1)
            out->data[i] = '\xff';
        if (*at == '\0')
            return fail(err, FAULT_INPUT,
                        "%s:%zu: a NUL byte, so this is not text; " TEXT_ENCODING_REMEDY, path,
                        line);
        size_t end = is_table && (unsigned char)*at >= 0x80 ? 0 : line_end_length(at);
        out->data[kept++] = (char)(end ? '\n' : *at);
        line += end > 0;
        i += MAX(end, 1U);
    }
    /* DOS ended a file with Ctrl-Z. */
    out->size = kept - (kept > 0 && out->data[kept - 1] == '\x1a');
    out->data[out->size] = '\0';
    return 0;
}

static int read_file(struct decoder *d, const char *path, const char *encoding, size_t bytes_max,
                     struct buffer *out, struct error *err)
{
    if (input_read(path, bytes_max, out, err) || decoder_open(d, encoding, out, path, err))
        return -1;
    if (d->source) {
        SCOPED(buffer_free) struct buffer raw = *out;
        *out = (struct buffer){0};
        decode(d, &raw, true, out);
    }
    return unify_lines(out, path, 1, false, err);
}

int text_read_file(const char *path, const char *encoding, size_t bytes_max, struct buffer *out,
                   struct error *err)
{
    SCOPED(decoder_close) struct decoder d = {0};
    return read_file(&d, path, encoding, bytes_max, out, err);
}

/* `line` is the number of the text's first line in the file. */
static int require_valid(const struct decoder *d, const char *text, const char *path, size_t line,
                         struct error *err)
{
    size_t valid = text_valid_length(text);
    for (size_t i = 0; text[valid] && i < valid; i++)
        line += text[i] == '\n';
    return text[valid] ? fail(err, FAULT_INPUT, "%s:%zu: not %s; " TEXT_ENCODING_REMEDY, path, line,
                              d->name)
                       : 0;
}

int text_read_valid_file(const char *path, const char *encoding, size_t bytes_max,
                         struct buffer *out, struct error *err)
{
    SCOPED(decoder_close) struct decoder d = {0};
    return read_file(&d, path, encoding, bytes_max, out, err)
               ? -1
               : require_valid(&d, out->data, path, 1, err);
}

struct line_reader {
    const char *path, *encoding;
    struct decoder *decoder;
    size_t line; /* the number of the next */
    bool keeps_invalid;
    int (*take)(void *context, char *line, struct error *err);
    void *context;
};

/* Takes the whole lines off the front of `pending`, whose first `old` bytes hold no line end. */
static int take_lines(struct line_reader *r, struct buffer *pending, size_t old, bool is_last,
                      struct error *err)
{
    enum { LINE_BYTES_MAX = 64 << 20 };
    const char *end = memrchr(pending->data + old, '\n', pending->size - old);
    end = end ? end : memrchr(pending->data + old, '\r', pending->size - old);
    size_t bytes = is_last ? pending->size : end ? (size_t)(end + 1 - pending->data) : 0;
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_add(&text, pending->data, bytes);
    pending->size -= bytes;
    memmove(pending->data, pending->data + bytes, pending->size);
    if (r->keeps_invalid && pending->size > LINE_BYTES_MAX)
        return fail(err, FAULT_INPUT,
                    "%s:%zu: the line is over %d MiB; put each utterance on a line of its own",
                    r->path, r->line, LINE_BYTES_MAX >> 20);
    if (unify_lines(&text, r->path, r->line, r->keeps_invalid, err) ||
        (!r->keeps_invalid && require_valid(r->decoder, text.data, r->path, r->line, err)))
        return -1;
    char *cursor = text.data;
    for (char *line; (line = text_next_line(&cursor)); r->line++) {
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
    SCOPED(decoder_close) struct decoder d = {0};
    r.decoder = &d;
    SCOPED(buffer_free) struct buffer raw = {0};
    SCOPED(buffer_free) struct buffer pending = {0};
    int status = 0;
    for (bool is_last = false; status == 0 && !is_last; buffer_clear(&raw)) {
        progress_tick();
        raw.size = gzfread(buffer_extend(&raw, BLOCK_BYTES), 1, BLOCK_BYTES, file);
        is_last = raw.size < BLOCK_BYTES;
        int code = Z_OK;
        const char *cause = gzerror(file, &code);
        if (code != Z_OK)
            status = fail(err, FAULT_INPUT, "cannot read %s", cause);
        else if (!d.name)
            status = decoder_open(&d, r.encoding, &raw, r.path, err);
        if (status == 0) {
            size_t old = pending.size;
            decode(&d, &raw, is_last, &pending);
            status = take_lines(&r, &pending, old, is_last, err);
        }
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
