#include "lexicon/spellings.h"

#include "lexicon/script.h"

#include <string.h>
#include <unicode/uloc.h>

enum {
    SPELLING_BYTES_MAX = 4000,
    /* Any large dictionary has a few Turkish names. One word in so many makes it Turkic. */
    TURKIC_SHARE = 50
};

/* A spelling with its case folded, in three forms. */
struct forms {
    struct buffer folded;
    struct buffer marked; /* decomposed */
    struct buffer bare;   /* that, without its optional marks */
};

/* It does not change once it is made. */
struct spelling_index {
    const struct lexicon *dictionary;
    struct variants variants;
    enum text_case mode;
    bool is_mode_inferred;
    latin_accents accents;
    bool is_english; /* which writes any foreign word with or without its accents */
    struct symbols bare;
    int32_t *first, *next;   /* lists of the words under each bare form, ended by -1 */
    struct symbols prefixes; /* of the bare forms in scripts without spaces */
    struct arena arena;
};

struct spellings {
    struct spelling_index index;
    bool owns_index;
    struct forms sought, listed;
    VECTOR(int32_t) found;
};

static void forms_free(struct forms *forms)
{
    buffer_free(&forms->folded);
    buffer_free(&forms->marked);
    buffer_free(&forms->bare);
}

static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

static void make_forms(const struct spellings *s, struct text_span span, enum text_case mode,
                       struct forms *forms)
{
    const char *folded = text_key(span.start, span_length(span), mode, &forms->folded);
    SCOPED(buffer_free) struct buffer parts = {0};
    const char *at = is_ascii(folded) ? folded : text_decompose(folded, &parts);
    buffer_clear(&forms->marked);
    buffer_clear(&forms->bare);
    for (int32_t letter = 0, code = 0; *at;) {
        size_t length = text_decode(at, &code);
        if (!script_is_ornament(letter, code)) {
            buffer_add(&forms->marked, at, length);
            bool is_foreign = s->index.is_english && letter < 0x80 && script_is_mark(code);
            if (!is_foreign && !script_mark_is_optional(letter, code, s->index.accents))
                buffer_add(&forms->bare, at, length);
        }
        letter = script_is_mark(code) ? letter : code;
        at += length;
    }
}

static struct text_span name_of(const struct spellings *s, int32_t word)
{
    const char *name = s->index.dictionary->words.names[word];
    return (struct text_span){name, name + strlen(name)};
}

static bool is_turkic(const char *language)
{
    static const char *const codes[] = {"tr", "az", "crh", "gag", "kk", "tt"};
    char code[ULOC_LANG_CAPACITY + 1] = "";
    uloc_getLanguage(language, code, ULOC_LANG_CAPACITY, &(UErrorCode){U_ZERO_ERROR});
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        found |= strcmp(code, codes[i]) == 0;
    return found;
}

static bool is_english(const char *language)
{
    char code[ULOC_LANG_CAPACITY + 1] = "";
    uloc_getLanguage(language, code, ULOC_LANG_CAPACITY, &(UErrorCode){U_ZERO_ERROR});
    return *language && strcmp(code, "en") == 0;
}

static void learn_orthography(struct spellings *s, const char *language)
{
    const struct symbols *words = &s->index.dictionary->words;
    SCOPED(buffer_free) struct buffer parts = {0};
    int64_t turkic = 0;
    for (int32_t word = 0; word < words->count; word++) {
        const char *name = words->names[word];
        if (is_ascii(name))
            continue;
        turkic += strstr(name, "ı") || strstr(name, "İ");
        s->index.accents |= script_latin_accents(text_decompose(name, &parts));
    }
    s->index.is_english = is_english(language);
    s->index.is_mode_inferred = !*language && turkic > 0;
    s->index.mode = (*language ? is_turkic(language) : turkic * TURKIC_SHARE > words->count)
                        ? FOLD_TURKIC_CASE
                        : FOLD_CASE;
}

/* Shortens `bare`. */
static void add_prefixes(struct spellings *s, struct buffer *bare)
{
    for (size_t end = bare->size - 1; end > 0; end--) {
        if (U8_IS_TRAIL(bare->data[end]))
            continue;
        bare->data[end] = '\0';
        symbols_add(&s->index.prefixes, bare->data);
    }
}

struct spellings *spellings_new(const struct lexicon *dictionary, const char *language)
{
    struct spellings *s = mem_alloc(1, sizeof *s);
    int32_t count = dictionary->words.count;
    s->owns_index = true;
    s->index.dictionary = dictionary;
    s->index.variants = lexicon_variants(dictionary, &s->index.arena);
    s->index.first = arena_new(&s->index.arena, int32_t, count);
    s->index.next = arena_new(&s->index.arena, int32_t, count);
    learn_orthography(s, language);
    for (int32_t word = count - 1; word >= 0; word--) {
        struct buffer *bare = &s->listed.bare;
        make_forms(s, name_of(s, word), s->index.mode, &s->listed);
        if (s->index.variants.first[word] < 0 || bare->size == 0)
            continue;
        int32_t known = s->index.bare.count;
        int32_t number = symbols_add(&s->index.bare, bare->data);
        s->index.next[word] = number == known ? -1 : s->index.first[number];
        s->index.first[number] = word;
        if (script_lacks_spaces(bare->data, bare->data + bare->size))
            add_prefixes(s, bare);
    }
    return s;
}

struct spellings *spellings_share(const struct spellings *other)
{
    return mem_copy(&(struct spellings){.index = other->index}, 1, sizeof *other);
}

void spellings_free(struct spellings *spellings)
{
    if (!spellings)
        return;
    if (spellings->owns_index) {
        symbols_free(&spellings->index.bare);
        symbols_free(&spellings->index.prefixes);
        arena_free(&spellings->index.arena);
    }
    forms_free(&spellings->sought);
    forms_free(&spellings->listed);
    free(spellings->found.items);
    free(spellings);
}

/* Whether `fuller` is `text` with some characters added. */
static bool is_within(const char *text, const char *fuller)
{
    while (*text && *fuller) {
        size_t length = text_decode(fuller, &(int32_t){0});
        text += strncmp(text, fuller, length) == 0 ? length : 0;
        fuller += length;
    }
    return !*text;
}

/* Marks may be lacking on either side, but a word with other marks is another word. */
static void find_inexact(struct spellings *s, struct text_span span, enum text_case mode)
{
    make_forms(s, span, mode, &s->sought);
    const char *sought = buffer_text(&s->sought.marked);
    int32_t bare = symbols_find(&s->index.bare, buffer_text(&s->sought.bare));
    bool has_equal = false;
    for (int32_t word = bare < 0 ? -1 : s->index.first[bare]; word >= 0;
         word = s->index.next[word]) {
        make_forms(s, name_of(s, word), s->index.mode, &s->listed);
        const char *listed = buffer_text(&s->listed.marked);
        bool is_equal = strcmp(sought, listed) == 0;
        s->found.count = is_equal && !has_equal ? 0 : s->found.count;
        has_equal |= is_equal;
        if (has_equal ? is_equal : is_within(sought, listed) || is_within(listed, sought))
            vector_push(&s->found, word);
    }
}

struct spelling_match spellings_match(struct spellings *spellings, struct text_span span)
{
    struct spellings *s = spellings;
    if (span_length(span) > SPELLING_BYTES_MAX)
        return (struct spelling_match){0};
    s->found.count = 0;
    int32_t exact =
        symbols_find(&s->index.dictionary->words,
                     text_key(span.start, span_length(span), KEEP_CASE, &s->sought.folded));
    if (exact >= 0 && s->index.variants.first[exact] >= 0)
        vector_push(&s->found, exact);
    else
        find_inexact(s, span, s->index.mode);
    /* A dictionary that names no language may have words of both kinds. */
    if (s->found.count == 0 && s->index.is_mode_inferred)
        find_inexact(s, span, s->index.mode == FOLD_CASE ? FOLD_TURKIC_CASE : FOLD_CASE);
    return (struct spelling_match){s->found.items, (int32_t)s->found.count, s->sought.folded.data};
}

bool spellings_start_with(struct spellings *spellings, struct text_span span)
{
    if (span_length(span) > SPELLING_BYTES_MAX)
        return false;
    make_forms(spellings, span, spellings->index.mode, &spellings->sought);
    return symbols_find(&spellings->index.prefixes, buffer_text(&spellings->sought.bare)) >= 0;
}

const char *spellings_fold(struct spellings *spellings, const char *word)
{
    return text_key(word, strlen(word), spellings->index.mode, &spellings->sought.folded);
}

const struct lexicon *spellings_dictionary(const struct spellings *spellings)
{
    return spellings->index.dictionary;
}

const struct variants *spellings_variants(const struct spellings *spellings)
{
    return &spellings->index.variants;
}
