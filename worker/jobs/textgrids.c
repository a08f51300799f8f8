/* textgrids: writes a shard's TextGrids, and its part of the tables. */
#include "worker/jobs/jobs.h"

#include "acoustic/boundaries/correction.h"
#include "acoustic/model.h"
#include "acoustic/optionals.h"
#include "acoustic/timing.h"
#include "base/progress.h"
#include "corpus/labels/tiers.h"
#include "worker/io/shard.h"
#include "worker/io/sources.h"
#include "worker/jobs/archives.h"
#include "worker/jobs/tables.h"
#include "worker/jobs/textgrid_file.h"
#include "worker/warm.h"

/* An utterance with this confidence, as one that a person has corrected, needs no second look. */
#define SURE_CONFIDENCE 0.99

struct exporter {
    struct job *job;
    const struct hmm *hmm;
    struct optionals optionals;
    double frame_seconds;
    struct textgrid_file file;
    struct reader corrections; /* with no data if there are none */
    struct transcript heard;   /* the utterance's words, in the split that was aligned */
    double offset;             /* of the utterance, in the file that it is written to */
    json_t *worth_correcting;
    int64_t aligned, doubtful, untranscribed, skipped;
};

/* `position` counts the transcript's words from 1. An insertion has the next word's. */
static void add_flag(struct exporter *x, const struct utterance *u, const char *flag,
                     int32_t position, struct interval word)
{
    struct buffer *out = &x->file.tables[TABLE_FLAGS];
    tsv_write_cell(out, u->id);
    buffer_printf(out, "\t%s\t%d\t", flag, position);
    tsv_write_cell(out, word.label);
    buffer_printf(out, "\t%.3f\t%.3f\n", x->offset + word.start, x->offset + word.end);
}

struct findings {
    int32_t skipped, inserted, untranscribed, doubtful;
    struct rating rating;
    const struct interval *worst; /* NULL if there is no known word */
};

static void flag_skipped(struct exporter *x, const struct utterance *u, int32_t first, int32_t end,
                         double seconds, struct findings *found)
{
    for (int32_t token = first; token < end; token++, found->skipped++)
        add_flag(x, u, "skipped", token + 1,
                 (struct interval){seconds, seconds, x->heard.tokens[token].text, 0});
}

static struct findings review(struct exporter *x, const struct utterance *u, struct timing *timing)
{
    struct findings found = {.rating = timing_rate(timing, u, x->hmm, &x->heard)};
    int32_t next = 0;
    double spoken_until = 0;
    for (int32_t i = 0; i < timing->words.count; i++) {
        const struct timed_token *timed = &timing->tokens[i];
        const struct interval *word = &timing->words.intervals[i];
        if (timed->token < 0 && timed->symbol < 0) {
            add_flag(x, u, "untranscribed", next + 1, *word);
            found.untranscribed++;
        }
        if (timed->token >= u->transcript.count) {
            add_flag(x, u, "inserted", next + 1, *word);
            found.inserted++;
        }
        if (timed->position == 0)
            continue;
        flag_skipped(x, u, next, timed->position - 1, word->start, &found);
        next = timed->position;
        spoken_until = word->end;
        if (x->heard.tokens[next - 1].word == WORD_UNKNOWN)
            add_flag(x, u, "unknown", next, *word);
        else if (x->heard.tokens[next - 1].is_guessed)
            add_flag(x, u, "guessed", next, *word);
        if (timed->is_doubtful)
            add_flag(x, u, "doubtful", next, *word);
        found.doubtful += timed->is_doubtful;
    }
    flag_skipped(x, u, next, x->heard.count, spoken_until, &found);
    int32_t worst = found.rating.worst;
    found.worst = worst < 0 ? NULL : &timing->words.intervals[worst];
    if (found.worst && found.rating.doubts_worst) {
        add_flag(x, u, "doubtful", timing->tokens[worst].position, *found.worst);
        found.doubtful++;
    }
    return found;
}

/* `found` is NULL for an utterance that was left out. */
static void add_row(struct buffer *out, const struct utterance *u,
                    const struct utterance_source *source, const struct findings *found,
                    json_t *worth_correcting)
{
    tsv_write_cell(out, u->id);
    buffer_add_text(out, found ? "\taligned\t" : "\tfailed\t");
    tsv_write_cell(out, u->problem);
    buffer_add_text(out, "\t");
    tsv_write_cell(out, u->speaker);
    int32_t lacking = 0;
    for (const struct token *t = u->transcript.tokens;
         t < u->transcript.tokens + u->transcript.count; t++)
        lacking += t->word == WORD_UNKNOWN || t->is_guessed;
    buffer_printf(out, "\t%.3f\t%d\t%d\t", u->seconds, u->transcript.count, lacking);
    if (found && found->worst) {
        double confidence = found->rating.confidence;
        buffer_printf(out, "%.3f\t%.4f\t", found->rating.score, confidence);
        if (confidence < SURE_CONFIDENCE)
            facts_rank(worth_correcting, json_pack("[f,o,o]", confidence, json_text(u->id),
                                                   json_text(found->worst->label)));
        tsv_write_cell(out, found->worst->label);
    } else {
        buffer_add_text(out, "\t\t");
    }
    if (found)
        buffer_printf(out, "\t%d\t%d\t", found->skipped, found->inserted);
    else
        buffer_add_text(out, "\t\t\t");
    tsv_write_cell(out, source->recording);
    buffer_printf(out, "\t%.3f\t", source->audio.start);
    tsv_write_cell(out, source->note);
    buffer_add_text(out, "\n");
}

static void add_source(struct buffer *out, const struct utterance_source *source)
{
    const struct audio_source *audio = &source->audio;
    tsv_write_cell(out, source->file);
    buffer_printf(out, "\t%d\t", source->tier);
    tsv_write_cell(out, audio->is_command ? "" : audio->path);
    buffer_printf(out, "\t%lld\t%d\t%.9g\t%.9g\n", (long long)audio->offset, audio->channel,
                  audio->start, audio->end);
}

/* What a person has timed stands even where the search has failed, and gets no score or flags. */
static void export_corrected(struct exporter *x, const struct utterance *u,
                             const struct utterance_source *source,
                             const struct correction *correction)
{
    struct timing found = {0};
    if (!*u->problem)
        found = timing_of(u, x->hmm, &x->optionals, x->frame_seconds, &x->file.arena);
    struct timing timing = correction_timing(correction, &found, u->seconds, &x->file.arena);
    struct utterance sound = *u;
    struct utterance_source noted = *source;
    sound.problem = "";
    noted.note =
        arena_printf(&x->file.arena, "corrected%s%s", *source->note ? "; " : "", source->note);
    add_row(&x->file.tables[TABLE_UTTERANCES], &sound, &noted, &(struct findings){0}, NULL);
    textgrid_file_add(&x->file, u, source, &timing);
    if (*correction->text)
        x->file.correction = *correction;
    x->aligned++;
}

static int export_utterance(struct exporter *x, struct utterance *u,
                            const struct utterance_source *source)
{
    if (textgrid_file_next(&x->file, u, source))
        return -1;
    add_source(&x->file.tables[TABLE_SOURCES], source);
    x->offset = source->tier > 0 ? source->audio.start : 0;
    struct correction correction;
    if (x->corrections.data && corrections_find(&x->corrections, u, &x->file.arena, &correction)) {
        export_corrected(x, u, source, &correction);
        return 0;
    }
    if (*u->problem) {
        json_set_text(x->job->left_out, u->id, u->problem);
        add_row(&x->file.tables[TABLE_UTTERANCES], u, source, NULL, NULL);
        return 0;
    }
    struct timing timing = timing_of(u, x->hmm, &x->optionals, x->frame_seconds, &x->file.arena);
    x->heard = timing_heard(u, &x->job->arena);
    struct findings found = review(x, u, &timing);
    textgrid_file_add(&x->file, u, source, &timing);
    /* The row and Kaldi's text have the words that were heard. */
    u->transcript = x->heard;
    add_row(&x->file.tables[TABLE_UTTERANCES], u, source, &found, x->worth_correcting);
    x->aligned++;
    x->doubtful += found.doubtful > 0;
    x->untranscribed += found.untranscribed > 0;
    x->skipped += found.skipped;
    progress_tick();
    return 0;
}

static int export_shard(struct job *job, const struct hmm *hmm, const struct shard *shard)
{
    struct source_entry *sources = NULL;
    int32_t count = 0;
    if (sources_load(job, 0, &sources, &count) ||
        job_check(job, FORMAT_RECORDINGS, &(struct reader){.failed = count != shard->count}))
        return -1;
    json_auto_t *worth_correcting = json_array();
    struct exporter x = {
        .worth_correcting = worth_correcting,
        .job = job,
        .hmm = hmm,
        .file = {.job = job, .pause = hmm->phones.names[PHONE_SILENCE]},
        .optionals = optionals_from_json(job_params(job, optional)->optional, "", &job->arena),
        .frame_seconds = shard->frame_seconds};
    bool failed = job_input_count(job, FORMAT_CORRECTIONS) > 0 &&
                  job_open(job, FORMAT_CORRECTIONS, 0, &x.corrections);
    for (int32_t i = 0; i < shard->count && !failed; i++)
        failed = shard->utterances[i].role != ROLE_EXAMPLE &&
                 export_utterance(&x, &shard->utterances[i], &sources[i].source);
    failed = failed || job_check(job, FORMAT_CORRECTIONS, &x.corrections) ||
             textgrid_file_write(&x.file) ||
             (archives_are_wanted(job) && archives_write(job, hmm, shard, x.file.tables));
    facts_state(job->facts, aligned, x.aligned);
    facts_state(job->facts, doubtful, x.doubtful);
    facts_state(job->facts, untranscribed, x.untranscribed);
    facts_state(job->facts, skipped, x.skipped);
    facts_state(job->facts, worth_correcting, worth_correcting);
    failed = failed || tables_put(job, x.file.tables);
    textgrid_file_free(&x.file);
    return failed ? -1 : 0;
}

int run_textgrids(struct job *job)
{
    const struct model *model = warm_model(job);
    struct shard shard;
    return !model || shard_load(job, 0, &model->hmm, &shard) ||
                   export_shard(job, &model->hmm, &shard)
               ? -1
               : 0;
}
