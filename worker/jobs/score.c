/* score: counts a shard's word errors, writes its `export.formats`, and stores its part of the
 * tables of a test set's folder.
 *
 * scores: its lines of hyp.txt, of ref.txt and of the folder's OUTPUT_SOURCES, the utterances left
 * out as JSON, and its tally. */
#include "acoustic/model.h"
#include "acoustic/optionals.h"
#include "acoustic/timing.h"
#include "corpus/labels/error_tally.h"
#include "worker/io/sources.h"
#include "worker/jobs/jobs.h"
#include "worker/jobs/lattices.h"
#include "worker/jobs/reference_words.h"
#include "worker/jobs/textgrid_file.h"

#include <stdlib.h>

struct scoring {
    struct job *job;
    const struct hmm *hmm;
    struct optionals optionals;
    struct buffer hypotheses, references, sources;
    struct textgrid_file file;
    struct error_tally tally;
    int32_t decoded;
    const float *confidences; /* of the present utterance's words, from its lattice; or NULL */
};

static int32_t add_line(struct buffer *out, const char *id, const struct transcript *transcript,
                        const char **words)
{
    int32_t count = 0;
    ctm_write_id(out, id);
    for (int32_t i = 0; i < transcript->count; i++) {
        if (word_is_event(transcript->tokens[i].text))
            continue;
        words[count++] = transcript->tokens[i].text;
        buffer_printf(out, " %s", transcript->tokens[i].text);
    }
    buffer_add_text(out, "\n");
    return count;
}

/* All but the last cell of the utterance's line of OUTPUT_SOURCES. `before` is the tally without
 * it.
 */
static void add_source(struct scoring *s, const struct utterance *u,
                       const struct audio_source *audio, const struct word_errors *before)
{
    struct buffer *out = &s->sources;
    tsv_write_cell(out, u->id);
    buffer_printf(out, "\t%lld\t%lld\t",
                  (long long)(word_errors_sum(&s->tally.total) - word_errors_sum(before)),
                  (long long)(s->tally.total.words - before->words));
    tsv_write_cell(out, u->speaker);
    buffer_printf(out, "\t%.3f\t", u->seconds);
    tsv_write_cell(out, audio->is_command ? "" : audio->path);
    buffer_printf(out, "\t%lld\t%d\t%.9g\t", (long long)audio->offset, audio->channel,
                  audio->start);
}

/* The last cell. A word that the alignment skipped has no length. */
static void add_word_times(struct buffer *out, const struct transcript *heard,
                           const struct timing *timing)
{
    struct interval word = {0};
    for (int32_t token = 0, i = 0; token < heard->count; token++) {
        while (i < timing->words.count &&
               (timing->tokens[i].token < token || timing->tokens[i].token >= heard->count))
            i++;
        word.start = word.end;
        if (i < timing->words.count && timing->tokens[i].token == token)
            word = timing->words.intervals[i];
        if (!word_is_event(heard->tokens[token].text))
            buffer_printf(out, " %.3f %.3f", word.start, word.end);
    }
    buffer_add_text(out, "\n");
}

static void add_times(struct scoring *s, const struct utterance *u,
                      const struct utterance_source *source, double frame_seconds)
{
    bool shows_all = job_params(s->job, score)->show_optional;
    struct timing timing = timing_of(u, s->hmm, &s->optionals, frame_seconds, &s->file.arena);
    for (int32_t i = 0; i < timing.words.count; i++) {
        struct interval *word = &timing.words.intervals[i];
        if (s->confidences && timing.tokens[i].token >= 0)
            word->confidence = s->confidences[timing.tokens[i].token];
        if (timing.tokens[i].symbol >= 0)
            word->label = shows_all ? s->optionals.symbols[timing.tokens[i].symbol].label : "";
        else if (!shows_all && word_is_event(word->label))
            word->label = "";
    }
    add_word_times(&s->sources, &u->transcript, &timing);
    textgrid_file_add(&s->file, u, source, &timing);
}

static void add_utterance(struct scoring *s, const struct utterance *u,
                          const struct utterance_source *source, double frame_seconds)
{
    if (*u->problem) {
        json_set_text(s->job->left_out, u->id, u->problem);
        return;
    }
    struct arena scratch = {0};
    const char **heard = arena_new(&scratch, const char *, u->transcript.count);
    int32_t heard_count = add_line(&s->hypotheses, u->id, &u->transcript, heard);
    struct transcript reference = reference_words(&u->reference, heard, heard_count, &scratch);
    const char **said = arena_new(&scratch, const char *, reference.count);
    struct word_errors before = s->tally.total;
    if (u->role != ROLE_UNLABELLED)
        error_tally_add(&s->tally, u->speaker, said,
                        add_line(&s->references, u->id, &reference, said), heard, heard_count);
    add_source(s, u, &source->audio, &before);
    add_times(s, u, source, frame_seconds);
    s->decoded++;
    arena_free(&scratch);
}

static int add_shard(struct scoring *s)
{
    struct shard shard;
    struct source_entry *sources = NULL;
    int32_t count = 0;
    if (shard_load(s->job, 0, s->hmm, &shard) || sources_load(s->job, 0, &sources, &count) ||
        job_check(s->job, FORMAT_RECORDINGS, &(struct reader){.failed = count != shard.count}))
        return -1;
    const float **confidences = arena_new(&s->job->arena, const float *, shard.count);
    if (job_input_count(s->job, FORMAT_LATTICES) > 0 &&
        lattices_export(s->job, &shard, confidences))
        return -1;
    for (int32_t i = 0; i < shard.count; i++) {
        s->confidences = confidences[i];
        if (textgrid_file_next(&s->file, &shard.utterances[i], &sources[i].source))
            return -1;
        add_utterance(s, &shard.utterances[i], &sources[i].source, shard.frame_seconds);
    }
    facts_state(s->job->facts, decoded, s->decoded);
    return textgrid_file_write(&s->file);
}

static int put_scores(struct scoring *s)
{
    SCOPED_FREE char *left_out = json_canonical(s->job->left_out);
    struct buffer out = job_begin_output(FORMAT_SCORES);
    put_string(&out, buffer_text(&s->hypotheses));
    put_string(&out, buffer_text(&s->references));
    put_string(&out, buffer_text(&s->sources));
    put_string(&out, left_out);
    error_tally_write(&s->tally, &out);
    return job_put(s->job, FORMAT_SCORES, &out);
}

int run_score(struct job *job)
{
    const struct model *model = warm_model(job);
    if (!model)
        return -1;
    struct scoring s = {
        .job = job,
        .hmm = &model->hmm,
        .optionals = optionals_from_json(job_params(job, optional)->optional, "", &job->arena),
        .file = {.job = job, .pause = model->hmm.phones.names[PHONE_SILENCE]}};
    bool failed = add_shard(&s) || put_scores(&s) || tables_put(job, s.file.tables);
    buffer_free(&s.hypotheses);
    buffer_free(&s.references);
    buffer_free(&s.sources);
    textgrid_file_free(&s.file);
    error_tally_free(&s.tally);
    return failed ? -1 : 0;
}
