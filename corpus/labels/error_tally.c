#include "corpus/labels/error_tally.h"

#include "base/text.h"
#include "corpus/labels/tiers.h"

#include <inttypes.h>
#include <string.h>

void error_tally_free(struct error_tally *tally)
{
    symbols_free(&tally->speakers);
    symbols_free(&tally->confusions);
    free(tally->by_speaker.items);
    free(tally->confusion_counts.items);
    *tally = (struct error_tally){0};
}

static void add_speaker(struct error_tally *tally, const char *name,
                        const struct word_errors *errors)
{
    size_t speaker = (size_t)symbols_add(&tally->speakers, name);
    if (speaker == tally->by_speaker.count)
        vector_push(&tally->by_speaker, (struct word_errors){0});
    word_errors_merge(&tally->by_speaker.items[speaker], errors);
    word_errors_merge(&tally->total, errors);
}

static void add_confusion(struct error_tally *tally, const char *pair, int64_t count)
{
    size_t confusion = (size_t)symbols_add(&tally->confusions, pair);
    if (confusion == tally->confusion_counts.count)
        vector_push(&tally->confusion_counts, 0);
    tally->confusion_counts.items[confusion] += count;
}

void error_tally_add(struct error_tally *tally, const char *speaker, const char *const *reference,
                     int32_t reference_count, const char *const *hypothesis,
                     int32_t hypothesis_count)
{
    struct word_errors errors = {0};
    struct edits edits = word_edits_find(reference, reference_count, hypothesis, hypothesis_count);
    word_errors_count(&errors, &edits);
    add_speaker(tally, speaker, &errors);
    SCOPED(buffer_free) struct buffer key = {0};
    for (size_t i = 0; i < edits.steps.count; i++) {
        const char *said = edits.steps.items[i] == EDIT_INSERT ? "" : *reference++;
        const char *heard = edits.steps.items[i] == EDIT_DELETE ? "" : *hypothesis++;
        if (edits.steps.items[i] == EDIT_MATCH)
            continue;
        SCOPED_FREE char *pair = mem_printf("%s %s", said, heard);
        add_confusion(tally, text_key(pair, strlen(pair), FOLD_CASE, &key), 1);
    }
    free(edits.steps.items);
}

void error_tally_write(const struct error_tally *tally, struct buffer *out)
{
    put_i32(out, tally->speakers.count);
    for (int32_t i = 0; i < tally->speakers.count; i++) {
        const struct word_errors *errors = &tally->by_speaker.items[i];
        put_string(out, tally->speakers.names[i]);
        for (enum edit kind = 0; kind < EDIT_KINDS; kind++)
            put_i32(out, (int32_t)errors->counts[kind]);
        put_i32(out, (int32_t)errors->words);
        put_i32(out, (int32_t)errors->utterances);
        put_i32(out, (int32_t)errors->wrong_utterances);
    }
    put_i32(out, tally->confusions.count);
    for (int32_t i = 0; i < tally->confusions.count; i++) {
        put_string(out, tally->confusions.names[i]);
        put_i32(out, (int32_t)tally->confusion_counts.items[i]);
    }
}

void error_tally_add_stored(struct error_tally *tally, struct reader *in)
{
    for (int32_t left = get_count(in); left > 0 && !in->failed; left--) {
        const char *name = get_string(in);
        struct word_errors errors = {0};
        for (enum edit kind = 0; kind < EDIT_KINDS; kind++)
            errors.counts[kind] = get_bounded(in, 0, INT32_MAX);
        errors.words = get_bounded(in, 0, INT32_MAX);
        errors.utterances = get_bounded(in, 0, INT32_MAX);
        errors.wrong_utterances = get_bounded(in, 0, INT32_MAX);
        add_speaker(tally, name, &errors);
    }
    for (int32_t left = get_count(in); left > 0 && !in->failed; left--) {
        const char *pair = get_string(in);
        reader_require(in, strchr(pair, ' ') != NULL);
        add_confusion(tally, pair, get_bounded(in, 0, INT32_MAX));
    }
}

struct ranked {
    double value;
    const char *name;
    int32_t number;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;
    return a->value != b->value ? (a->value < b->value ? 1 : -1) : strcmp(a->name, b->name);
}

json_t *error_tally_speakers(const struct error_tally *tally, size_t rows_max, struct buffer *tsv)
{
    static const char *const counts[] = {"utterances",    "words",     "errors",
                                         "substitutions", "deletions", "insertions"};
    SCOPED_FREE VECTOR(struct ranked) rows = {0};
    for (int32_t i = 0; i < tally->speakers.count; i++) {
        const struct word_errors *e = &tally->by_speaker.items[i];
        double rate = e->words > 0 ? (double)word_errors_sum(e) / (double)e->words : -1;
        vector_push(&rows, (struct ranked){rate, tally->speakers.names[i], i});
    }
    vector_sort(&rows, compare_ranked);
    buffer_add_text(tsv, "speaker");
    for (size_t column = 0; column < COUNT_OF(counts); column++)
        buffer_printf(tsv, "\t%s", counts[column]);
    buffer_add_text(tsv, "\twer\n");
    json_t *first = json_array();
    for (size_t i = 0; i < rows.count; i++) {
        json_auto_t *row = word_errors_to_json(&tally->by_speaker.items[rows.items[i].number]);
        json_set_text(row, "speaker", rows.items[i].name);
        tsv_write_cell(tsv, rows.items[i].name);
        for (size_t column = 0; column < COUNT_OF(counts); column++)
            buffer_printf(tsv, "\t%" PRId64, json_get_i64(row, counts[column]));
        buffer_printf(tsv, rows.items[i].value >= 0 ? "\t%.2f\n" : "\t\n",
                      json_get_real(row, "wer"));
        if (i < rows_max)
            json_array_append(first, row);
    }
    return first;
}

json_t *error_tally_confusions(const struct error_tally *tally, size_t rows_max, struct buffer *tsv)
{
    SCOPED_FREE VECTOR(struct ranked) rows = {0};
    for (int32_t i = 0; i < tally->confusions.count; i++)
        vector_push(&rows, (struct ranked){(double)tally->confusion_counts.items[i],
                                           tally->confusions.names[i], i});
    vector_sort(&rows, compare_ranked);
    buffer_add_text(tsv, "count\tkind\treference\thypothesis\n");
    json_t *first = json_array();
    for (size_t i = 0; i < rows.count; i++) {
        SCOPED_FREE char *said = mem_strdup(rows.items[i].name);
        char *heard = said;
        strsep(&heard, " ");
        json_int_t count = tally->confusion_counts.items[rows.items[i].number];
        buffer_printf(tsv, "%lld\t%s\t", (long long)count,
                      !*said    ? "insertion"
                      : !*heard ? "deletion"
                                : "substitution");
        tsv_write_cell(tsv, said);
        buffer_add_text(tsv, "\t");
        tsv_write_cell(tsv, heard);
        buffer_add_text(tsv, "\n");
        if (i < rows_max)
            json_array_append_new(first, json_pack("{s:I,s:s,s:s}", "count", count, "reference",
                                                   said, "hypothesis", heard));
    }
    return first;
}
