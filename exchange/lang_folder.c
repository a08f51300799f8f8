#include "exchange/lang_folder.h"

#include "graph/fst/transducer.h"
#include "lexicon/spellings.h"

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
    struct folder_files *files;
    struct error *err;
};

static bool is_reserved(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(RESERVED); i++) {
        if (strcmp(word, RESERVED[i]) == 0)
            return true;
    }
    return false;
}

/* Kaldi needs a word to stand for those that are not listed. */
static const char *ensure_unknown_word(struct lexicon *dictionary)
{
    const char *word = symbols_find(&dictionary->words, "<UNK>") >= 0 ? "<UNK>" : "<unk>";
    if (symbols_find(&dictionary->words, word) < 0)
        lexicon_add_one_phone_word(dictionary, word, dictionary->phones.names[PHONE_UNKNOWN]);
    return word;
}

static void sort_words(struct lang *lang, struct lexicon *dictionary, const struct hmm *hmm,
                       struct lang_report *report)
{
    const char *unknown = ensure_unknown_word(dictionary);
    size_t count = (size_t)dictionary->words.count;
    const char **names = arena_copy(&lang->arena, dictionary->words.names, count, sizeof *names);
    qsort(names, count, sizeof *names, compare_strings);
    struct variants variants = lexicon_variants(dictionary, &lang->arena);
    lexicon_start(&lang->lexicon, hmm ? &hmm->phones : &dictionary->phones,
                  hmm ? hmm->first_speech_phone : dictionary->first_speech_phone);
    for (size_t i = 0; i < count; i++) {
        for (int32_t at = variants.first[symbols_find(&dictionary->words, names[i])]; at >= 0;
             at = variants.next[at]) {
            const struct pronunciation *entry = &dictionary->pronunciations.items[at];
            if (is_reserved(names[i]))
                report->reserved++;
            else if (lexicon_copy_entry(&lang->lexicon, symbols_add(&lang->lexicon.words, names[i]),
                                        dictionary, entry))
                report->lacking++;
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
    folder_write(lang->files, "words.txt", &text);
    buffer_printf(&text, "%s\n", words->names[lang->unknown_word]);
    folder_write(lang->files, "oov.txt", &text);
    buffer_printf(&text, "%d\n", lang->unknown_word + 1);
    folder_write(lang->files, "oov.int", &text);
    buffer_add_text(&text, "#0\n");
    folder_write(lang->files, "phones/wdisambig.txt", &text);
    buffer_printf(&text, "%d\n", words->count + 1);
    folder_write(lang->files, "phones/wdisambig_words.int", &text);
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
    folder_write(lang->files, "phones/align_lexicon.txt", &names);
    folder_write(lang->files, "phones/align_lexicon.int", &numbers);
}

static int write_fst(struct lang *lang, const char *name, const struct arc_list *arcs,
                     bool by_input)
{
    struct buffer bytes = {0};
    int status = arcs_write_openfst(arcs, by_input, &bytes, lang->err);
    folder_write(lang->files, name, &bytes);
    return status;
}

/* The disambiguated L comes first, since the numbers of the phones follow from it. */
static int write_l(struct lang *lang, const char *name, unsigned flags)
{
    SCOPED(arena_free) struct arena scratch = {0};
    struct arc_list l = l_arcs(&lang->lexicon, &lang->optionals,
                               flags | (lang->positions ? 0 : L_NO_PLACES), &scratch);
    if (flags & L_DISAMBIGUATED &&
        lang_phones_number(&lang->phones, &lang->lexicon, &l, lang->positions, lang->err))
        return -1;
    for (size_t i = 0; i < l.arc_count; i++)
        l.arcs[i].input = lang->phones.numbers[l.arcs[i].input];
    return write_fst(lang, name, &l, false);
}

static int32_t label_of(void *spellings, const char *word)
{
    struct spelling_match match =
        spellings_match(spellings, (struct text_span){word, word + strlen(word)});
    return match.count > 0 ? match.words[match.count - 1] + 1 : 0;
}

static int read_g(struct lang *lang, const struct lang_options *options, struct arpa_words *words,
                  struct arc_list *g)
{
    struct spellings *spellings = spellings_new(&lang->lexicon, options->language);
    SCOPED(ngrams_free) struct ngrams model = {0};
    *words = (struct arpa_words){.label = label_of, .context = spellings};
    int status = arpa_read(options->lm, words, &model, lang->err);
    if (status == 0)
        *g = ngrams_arcs(&model, lang->lexicon.words.count + 1, &lang->arena);
    words->context = NULL;
    spellings_free(spellings);
    return status;
}

static int write_all(struct lang *lang, const struct lang_options *options,
                     struct lang_report *report)
{
    const char *lm = options->lm;
    struct arc_list g = {0};
    if ((*lm && read_g(lang, options, &report->lm_words, &g)) ||
        write_l(lang, "L_disambig.fst", L_DISAMBIGUATED) || write_l(lang, "L.fst", 0) ||
        (*lm && write_fst(lang, "G.fst", &g, true)))
        return -1;
    lang_phones_write(&lang->phones, &lang->lexicon, lang->positions, lang->files);
    write_words(lang);
    write_align_lexicon(lang);
    report->words = lang->lexicon.words.count;
    report->phones = lang->phones.first_disambig - 1;
    return 0;
}

int lang_folder_make(const struct lang_options *options, struct folder_files *files,
                     struct lang_report *report, struct error *err)
{
    struct lang lang = {.optionals = options->optionals,
                        .positions = options->word_positions,
                        .phones = {.is_of_model = options->hmm != NULL},
                        .files = files,
                        .err = err};
    sort_words(&lang, options->dictionary, options->hmm, report);
    int status = write_all(&lang, options, report);
    lexicon_free(&lang.lexicon);
    lang_phones_free(&lang.phones);
    arena_free(&lang.arena);
    return status;
}
