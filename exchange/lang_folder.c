#include "exchange/lang_folder.h"

#include "acoustic/optionals.h"
#include "base/files/reservation.h"
#include "base/text.h"
#include "exchange/lang_phones.h"
#include "graph/fst/transducer.h"
#include "lexicon/lexicon_file.h"
#include "schemas/paths.h"
#include "schemas/recipe/optional.h"
#include "schemas/recipe/recipe.h"

#include <stdlib.h>
#include <string.h>

/* The first of these is word 0, and the others follow the dictionary's. */
static const char *const RESERVED[] = {"<eps>", "#0", "<s>", "</s>"};

struct lang {
    struct arena arena;
    struct optionals optionals;
    bool positions;
    struct lexicon lexicon; /* with its words in byte order */
    int32_t unknown_word;
    struct lang_phones phones;
    struct symbols folded; /* for a language model in another case */
    int32_t *word_of_folded;
    struct buffer key;
    struct folder_writer writer;
};

static bool is_reserved(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(RESERVED); i++) {
        if (strcmp(word, RESERVED[i]) == 0)
            return true;
    }
    return false;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Kaldi needs a word to stand for those that are not listed. */
static const char *ensure_unknown_word(struct lexicon *dictionary)
{
    const char *word = symbols_find(&dictionary->words, "<UNK>") >= 0 ? "<UNK>" : "<unk>";
    if (symbols_find(&dictionary->words, word) < 0)
        lexicon_add_one_phone_word(dictionary, word, dictionary->phones.names[PHONE_UNKNOWN]);
    return word;
}

static void sort_words(struct lang *lang, struct lexicon *dictionary, struct lang_report *report)
{
    const char *unknown = ensure_unknown_word(dictionary);
    size_t count = (size_t)dictionary->words.count;
    const char **names = arena_copy(&lang->arena, dictionary->words.names, count, sizeof *names);
    qsort(names, count, sizeof *names, compare_names);
    struct variants variants = lexicon_variants(dictionary, &lang->arena);
    lexicon_start(&lang->lexicon, &dictionary->phones, dictionary->first_speech_phone);
    for (size_t i = 0; i < count; i++) {
        for (int32_t at = variants.first[symbols_find(&dictionary->words, names[i])]; at >= 0;
             at = variants.next[at]) {
            const struct pronunciation *entry = &dictionary->pronunciations.items[at];
            if (is_reserved(names[i]))
                report->reserved++;
            else
                lexicon_add(&lang->lexicon, symbols_add(&lang->lexicon.words, names[i]),
                            lexicon_phones(dictionary, entry), entry);
        }
    }
    lang->unknown_word = symbols_find(&lang->lexicon.words, unknown);
}

static void write_words(struct lang *lang)
{
    const struct symbols *words = &lang->lexicon.words;
    struct buffer text = {0};
    for (int32_t i = 0; i < words->count + (int32_t)COUNT_OF(RESERVED); i++)
        buffer_printf(&text, "%s %d\n",
                      i == 0              ? RESERVED[0]
                      : i <= words->count ? words->names[i - 1]
                                          : RESERVED[i - words->count],
                      i);
    folder_write(&lang->writer, "words.txt", &text);
    buffer_printf(&text, "%s\n", words->names[lang->unknown_word]);
    folder_write(&lang->writer, "oov.txt", &text);
    buffer_printf(&text, "%d\n", lang->unknown_word + 1);
    folder_write(&lang->writer, "oov.int", &text);
    buffer_add_text(&text, "#0\n");
    folder_write(&lang->writer, "phones/wdisambig.txt", &text);
    buffer_printf(&text, "%d\n", words->count + 1);
    folder_write(&lang->writer, "phones/wdisambig_words.int", &text);
}

/* Each line is a word, twice, and its phones. An optional symbol is the word <eps>. */
static void write_align_lexicon(struct lang *lang)
{
    const struct lexicon *lexicon = &lang->lexicon;
    struct buffer names = {0};
    struct buffer numbers = {0};
    for (int32_t i = 0; i < lang->optionals.count; i++) {
        if (i != SYMBOL_SILENCE && lang->optionals.symbols[i].probability == 0)
            continue;
        buffer_printf(&names, "<eps> <eps> %s\n", lang->optionals.symbols[i].phone);
        buffer_printf(&numbers, "0 0 %d\n",
                      symbols_find(&lang->phones.names, lang->optionals.symbols[i].phone));
    }
    for (size_t i = 0; i < lexicon->pronunciations.count; i++) {
        const struct pronunciation *entry = &lexicon->pronunciations.items[i];
        buffer_printf(&names, "%s %s", lexicon->words.names[entry->word],
                      lexicon->words.names[entry->word]);
        buffer_printf(&numbers, "%d %d", entry->word + 1, entry->word + 1);
        for (int32_t at = 0; at < entry->length; at++) {
            int32_t phone = lang->phones.numbers[phone_label(
                lexicon_phones(lexicon, entry)[at],
                lang->positions ? place_in_word(at, entry->length) : PLACE_GAP)];
            const char *end = at + 1 < entry->length ? "" : "\n";
            buffer_printf(&names, " %s%s", lang->phones.names.names[phone], end);
            buffer_printf(&numbers, " %d%s", phone, end);
        }
    }
    folder_write(&lang->writer, "phones/align_lexicon.txt", &names);
    folder_write(&lang->writer, "phones/align_lexicon.int", &numbers);
}

static void write_fst(struct lang *lang, const char *name, const struct arc_list *arcs,
                      bool by_input)
{
    struct folder_writer *writer = &lang->writer;
    struct transducer *t = writer->status == 0 ? transducer_from_arcs(arcs, writer->err) : NULL;
    struct buffer bytes = {0};
    if (t && by_input)
        transducer_sort_by_input(t);
    if (!t || transducer_write(t, &bytes, writer->err))
        writer->status = -1;
    transducer_free(t);
    folder_write(writer, name, &bytes);
}

/* The disambiguated L comes first, since the numbers of the phones follow from it. */
static void write_l(struct lang *lang, const char *name, unsigned flags)
{
    struct arena scratch = {0};
    struct arc_list l = l_arcs(&lang->lexicon, &lang->optionals,
                               flags | (lang->positions ? 0 : L_NO_PLACES), &scratch);
    if (flags & L_DISAMBIGUATED)
        lang->writer.status = lang_phones_number(&lang->phones, &lang->lexicon, &l, lang->positions,
                                                 lang->writer.err);
    for (size_t i = 0; i < l.arc_count; i++)
        l.arcs[i].input = lang->phones.numbers[l.arcs[i].input];
    write_fst(lang, name, &l, false);
    arena_free(&scratch);
}

static int32_t label_of(void *context, const char *spelling)
{
    struct lang *lang = context;
    text_key(spelling, strlen(spelling), KEEP_CASE, &lang->key);
    int32_t word = symbols_find(&lang->lexicon.words, buffer_text(&lang->key));
    text_key(spelling, strlen(spelling), FOLD_CASE, &lang->key);
    int32_t folded = symbols_find(&lang->folded, buffer_text(&lang->key));
    return word >= 0 ? word + 1 : folded >= 0 ? lang->word_of_folded[folded] + 1 : 0;
}

static int read_g(struct lang *lang, const char *path, struct arpa_words *words, struct arc_list *g)
{
    const struct symbols *listed = &lang->lexicon.words;
    lang->word_of_folded = arena_new(&lang->arena, int32_t, listed->count);
    for (int32_t word = 0; word < listed->count; word++) {
        text_key(listed->names[word], strlen(listed->names[word]), FOLD_CASE, &lang->key);
        lang->word_of_folded[symbols_add(&lang->folded, buffer_text(&lang->key))] = word;
    }
    struct ngrams model = {0};
    *words = (struct arpa_words){.label = label_of, .context = lang};
    int status = arpa_read(path, words, &model, lang->writer.err);
    if (status == 0)
        *g = ngrams_arcs(&model, listed->count + 1, &lang->arena);
    words->context = NULL;
    ngrams_free(&model);
    return status;
}

static int write_all(struct lang *lang, const char *lm, struct lang_report *report)
{
    struct arc_list g = {0};
    if (*lm && read_g(lang, lm, &report->lm_words, &g))
        return -1;
    write_l(lang, "L_disambig.fst", L_DISAMBIGUATED);
    if (lang->writer.status)
        return -1;
    write_l(lang, "L.fst", 0);
    if (*lm)
        write_fst(lang, "G.fst", &g, true);
    lang_phones_write(&lang->phones, &lang->lexicon, lang->positions, &lang->writer);
    write_words(lang);
    write_align_lexicon(lang);
    report->words = lang->lexicon.words.count;
    report->phones = lang->phones.first_disambig - 1;
    return lang->writer.status;
}

static int reserve(const struct manifest *m, const struct folder_writer *writer,
                   const json_t *recipe, bool overwrites)
{
    struct buffer entries = {0};
    json_t *paths = json_array();
    recipe_add_paths(recipe, paths);
    for (size_t i = 0; i < json_array_size(paths); i++)
        reservation_add(&entries, RESERVE_INPUT, json_string_value(json_array_get(paths, i)));
    int status = 0;
    for (size_t i = 0; i < writer->files.count && status == 0; i++) {
        const struct folder_file *file = &writer->files.items[i];
        struct digest digest = digest_of(file->bytes.data, file->bytes.size);
        reservation_add(&entries, RESERVE_OUTPUT, file->name);
        /* Nothing is lost by replacing a file with the same bytes, whoever wrote it. */
        if (manifest_standing(m, file->name, &digest) == STANDING_OWN)
            status = manifest_record(m, file->name, &digest, NOT_DURABLE, writer->err);
    }
    json_t *terms = json_pack("{s:s#,s:b}", "groups", m->stamp, 1, "overwrite", overwrites);
    json_t *granted = status ? NULL : reservation_make(m, terms, &entries, writer->err);
    status = granted ? 0 : -1;
    json_decref(granted);
    json_decref(terms);
    json_decref(paths);
    buffer_free(&entries);
    return status;
}

static int store_files(const struct folder_writer *writer, const json_t *recipe, const char *folder,
                       bool overwrites, struct lang_report *report)
{
    struct manifest m = manifest_begin(folder, GROUP_LANG);
    int status = reserve(&m, writer, recipe, overwrites);
    for (size_t i = 0; i < writer->files.count && status == 0; i++)
        status = manifest_write(&m, writer->files.items[i].name, &writer->files.items[i].bytes,
                                NOT_DURABLE, writer->err);
    if (status == 0)
        report->outputs = manifest_prune(&m, (char[]){GROUP_LANG, '\0'}, "", "", writer->err);
    return report->outputs ? 0 : -1;
}

int lang_folder_write(const json_t *recipe, const char *folder, bool overwrites,
                      struct lang_report *report, struct error *err)
{
    json_t *optional = optional_resolve(recipe, NULL, "lang", err);
    if (!optional)
        return -1;
    struct lang lang = {.positions = json_get_bool(recipe, "phones.word_position"),
                        .writer.err = err};
    struct lexicon dictionary = {0};
    lang.optionals =
        optionals_from_json(optional, json_get_text(recipe, "phones.unknown"), &lang.arena);
    int status =
        lexicon_read_file(&dictionary, lexicon_source_of(recipe), &lang.optionals, NULL, err);
    if (status == 0)
        sort_words(&lang, &dictionary, report);
    lexicon_free(&dictionary);
    if (status == 0)
        status = write_all(&lang, json_get_text(recipe, "test.lm"), report);
    if (status == 0)
        status = store_files(&lang.writer, recipe, folder, overwrites, report);
    for (size_t i = 0; i < lang.writer.files.count; i++)
        buffer_free(&lang.writer.files.items[i].bytes);
    free(lang.writer.files.items);
    arena_free(&lang.writer.names);
    lexicon_free(&lang.lexicon);
    lang_phones_free(&lang.phones);
    symbols_free(&lang.folded);
    buffer_free(&lang.key);
    arena_free(&lang.arena);
    json_decref(optional);
    return status;
}
