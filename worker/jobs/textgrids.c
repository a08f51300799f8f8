/* textgrids: writes a shard's TextGrids, and its part of the tables. */
#include "worker/jobs/jobs.h"

#include <math.h>

#include "base/file.h"
#include "base/progress.h"
#include "corpus/tiers.h"
#include "worker/jobs/tables.h"
#include "worker/model.h"
#include "worker/shard.h"

struct exporter {
    struct job *job;
    const struct hmm *hmm;
    double frame_seconds;
    struct buffer tables[TABLE_COUNT], textgrid;
};

static struct tier phone_tier(const struct exporter *x, const struct utterance *u,
                              struct arena *arena)
{
    int32_t count = u->alignment.segment_count;
    struct interval *intervals = arena_new(arena, struct interval, count);
    for (int32_t i = 0; i < count; i++) {
        const struct segment *segment = &u->alignment.segments[i];
        double end = round(segment->end_frame * x->frame_seconds * 1000) / 1000;
        intervals[i] =
            (struct interval){i ? intervals[i - 1].end : 0, i + 1 < count ? end : u->seconds,
                              x->hmm->phones.names[segment->phone], segment->confidence};
    }
    return (struct tier){"phones", intervals, count};
}

/* A word's confidence is its phones', weighted by their lengths. */
static struct tier word_tier(const struct exporter *x, const struct utterance *u,
                             const struct tier *phones, struct arena *arena)
{
    const struct segment *segments = u->alignment.segments;
    struct tier words = {"words", arena_new(arena, struct interval, phones->count), 0};
    for (int32_t first = 0, end = 0; first < phones->count; first = end) {
        int32_t token = segments[first].token;
        struct interval word = {phones->intervals[first].start, 0, "", 0};
        do {
            const struct interval *phone = &phones->intervals[end++];
            word.confidence += phone->confidence * (phone->end - phone->start);
            word.end = phone->end;
        } while (token >= 0 && end < phones->count && segments[end].token == token);
        word.confidence /= word.end - word.start;
        if (token >= 0)
            word.label = u->transcript.tokens[token].text;
        else if (segments[first].phone == PHONE_NOISE)
            word.label = json_get_text(x->job->params, "optional.noise.label");
        words.intervals[words.count++] = word;
    }
    return words;
}

static int write_textgrid(struct exporter *x, const struct utterance *u, const struct tier tiers[2])
{
    buffer_clear(&x->textgrid);
    textgrid_write(&x->textgrid, tiers, 2, u->seconds);
    char *path =
        mem_printf("%s/textgrids/%s.TextGrid", json_get_text(x->job->params, "out"), u->id);
    char *folder = path_parent(path);
    bool failed = folder_make(folder, x->job->err) ||
                  file_write(path, x->textgrid.data, x->textgrid.size, NOT_DURABLE, x->job->err);
    free(folder);
    free(path);
    json_t *id = json_string(u->id);
    char *line = json_canonical(id);
    buffer_printf(&x->tables[TABLE_TEXTGRIDS], "%s\n", line);
    free(line);
    json_decref(id);
    return failed ? -1 : 0;
}

/* `words` is NULL for an utterance that was left out. */
static void add_row(struct buffer *out, const struct utterance *u, const struct tier *words)
{
    tsv_write_cell(out, u->id);
    buffer_add_text(out, words ? "\taligned\t" : "\tfailed\t");
    tsv_write_cell(out, u->problem);
    buffer_add_text(out, "\t");
    tsv_write_cell(out, u->speaker);
    int32_t unknown = 0;
    for (int32_t i = 0; i < u->transcript.count; i++)
        unknown += u->transcript.tokens[i].word == WORD_UNKNOWN;
    buffer_printf(out, "\t%.3f\t%d\t%d\t", u->seconds, u->transcript.count, unknown);
    double sum = 0;
    int32_t count = 0;
    for (int32_t i = 0; words && i < words->count; i++) {
        sum += *words->intervals[i].label ? words->intervals[i].confidence : 0;
        count += *words->intervals[i].label != '\0';
    }
    if (words)
        buffer_printf(out, "%.3f\t%.3f\n", u->alignment.score, sum / MAX(count, 1));
    else
        buffer_add_text(out, "\t\n");
}

static int export_utterance(struct exporter *x, const struct utterance *u)
{
    if (*u->problem) {
        json_set_text(x->job->left_out, u->id, u->problem);
        add_row(&x->tables[TABLE_UTTERANCES], u, NULL);
        return 0;
    }
    struct arena scratch = {0};
    struct tier phones = phone_tier(x, u, &scratch);
    const struct tier tiers[2] = {word_tier(x, u, &phones, &scratch), phones};
    ctm_write(&x->tables[TABLE_WORDS], u->id, &tiers[0]);
    ctm_write(&x->tables[TABLE_PHONES], u->id, &tiers[1]);
    add_row(&x->tables[TABLE_UTTERANCES], u, &tiers[0]);
    int status = write_textgrid(x, u, tiers);
    arena_free(&scratch);
    progress_tick();
    return status;
}

static int export_shard(struct job *job, const struct hmm *hmm, const struct shard *shard)
{
    struct exporter x = {.job = job, .hmm = hmm, .frame_seconds = shard->frame_seconds};
    int status = 0;
    for (int32_t i = 0; i < shard->count && status == 0; i++)
        status = export_utterance(&x, &shard->utterances[i]);
    json_set_int(job->facts, "aligned", shard->count - (int64_t)json_object_size(job->left_out));
    struct buffer out = job_begin_output(FORMAT_TABLES);
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        put_string(&out, buffer_text(&x.tables[i]));
        buffer_free(&x.tables[i]);
    }
    if (status == 0)
        status = job_put(job, FORMAT_TABLES, &out);
    buffer_free(&out);
    buffer_free(&x.textgrid);
    return status;
}

int run_textgrids(struct job *job)
{
    struct model model = {0};
    struct shard shard;
    bool failed = model_load(job, &model) || shard_load(job, 0, &model.hmm, &shard) ||
                  export_shard(job, &model.hmm, &shard);
    model_free(&model);
    return failed ? -1 : 0;
}
