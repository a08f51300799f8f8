/* score: writes the folder decode/, and counts the word errors. */
#include "acoustic/model.h"
#include "acoustic/optionals.h"
#include "acoustic/timing.h"
#include "corpus/labels/word_errors.h"
#include "schemas/paths.h"
#include "worker/io/sources.h"
#include "worker/jobs/jobs.h"
#include "worker/jobs/textgrid_file.h"

#include <stdlib.h>

struct scoring {
    struct job *job;
    struct model model;
    struct optionals optionals;
    struct buffer hypotheses, references;
    struct textgrid_file file;
    struct word_errors errors;
    int32_t decoded;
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

static void add_times(struct scoring *s, const struct utterance *u,
                      const struct utterance_source *source, double frame_seconds)
{
    bool shows_all = job_params(s->job, score)->show_optional;
    struct timing timing =
        timing_of(u, &s->model.hmm, &s->optionals, frame_seconds, &s->file.arena);
    for (int32_t i = 0; i < timing.words.count; i++) {
        struct interval *word = &timing.words.intervals[i];
        if (timing.tokens[i].symbol >= 0)
            word->label = shows_all ? s->optionals.symbols[timing.tokens[i].symbol].label : "";
        else if (!shows_all && word_is_event(word->label))
            word->label = "";
    }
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
    const char **said = arena_new(&scratch, const char *, u->reference.count);
    const char **heard = arena_new(&scratch, const char *, u->transcript.count);
    int32_t heard_count = add_line(&s->hypotheses, u->id, &u->transcript, heard);
    if (u->role != ROLE_UNLABELLED)
        word_errors_add(&s->errors, said, add_line(&s->references, u->id, &u->reference, said),
                        heard, heard_count);
    add_times(s, u, source, frame_seconds);
    s->decoded++;
    arena_free(&scratch);
}

static int write_report(struct scoring *s)
{
    json_t *report = word_errors_to_json(&s->errors);
    json_object_set(report, "left_out", s->job->left_out);
    facts_state(s->job->facts, decoded, s->decoded);
    if (s->errors.words > 0) {
        facts_state(s->job->facts, wer, json_get_real(report, "wer"));
        json_object_set(s->job->metrics, "wer", json_object_get(report, "wer"));
    }
    char *dumped = json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    struct buffer text = {0};
    buffer_printf(&text, "%s\n", dumped ? dumped : "");
    free(dumped);
    json_decref(report);
    return job_write_file(s->job, "decode/wer.json", &text);
}

static int add_shards(struct scoring *s)
{
    s->file =
        (struct textgrid_file){.job = s->job, .pause = s->model.hmm.phones.names[PHONE_SILENCE]};
    buffer_add_text(&s->file.tables[TABLE_WORD_ROWS], WORD_ROWS_HEADER);
    buffer_add_text(&s->file.tables[TABLE_PHONE_ROWS], PHONE_ROWS_HEADER);
    for (size_t index = 0; index < job_input_count(s->job, FORMAT_TRANSCRIPTS); index++) {
        struct shard shard;
        struct source_entry *sources = NULL;
        int32_t count = 0;
        if (shard_load(s->job, index, &s->model.hmm, &shard) ||
            sources_load(s->job, index, &sources, &count) ||
            job_check(s->job, FORMAT_RECORDINGS, &(struct reader){.failed = count != shard.count}))
            return -1;
        for (int32_t i = 0; i < shard.count; i++) {
            if (textgrid_file_next(&s->file, &shard.utterances[i], &sources[i].source))
                return -1;
            add_utterance(s, &shard.utterances[i], &sources[i].source, shard.frame_seconds);
        }
        if (textgrid_file_write(&s->file))
            return -1;
        job_release_inputs(s->job);
    }
    return 0;
}

static int write_sorted(struct job *job, const char *name, enum line_order order,
                        const struct buffer *text)
{
    struct sorted_table table;
    int status = sorted_table_open(&table, job, name, order);
    if (status == 0)
        sorted_table_add(&table, buffer_text(text));
    return sorted_table_close(&table, job, status);
}

int run_score(struct job *job)
{
    struct scoring s = {
        .job = job,
        .optionals = optionals_from_json(job_params(job, optional)->optional, "", &job->arena)};
    bool failed =
        model_load(job, &s.model) || add_shards(&s) ||
        write_sorted(job, "decode/hyp.txt", ORDER_BY_KEY, &s.hypotheses) ||
        write_sorted(job, "decode/ref.txt", ORDER_BY_KEY, &s.references) ||
        write_sorted(job, "decode/words.ctm", ORDER_OF_CTM, &s.file.tables[TABLE_WORDS]) ||
        write_sorted(job, "decode/words.tsv", ORDER_AS_ADDED, &s.file.tables[TABLE_WORD_ROWS]) ||
        write_sorted(job, "decode/phones.tsv", ORDER_AS_ADDED, &s.file.tables[TABLE_PHONE_ROWS]) ||
        write_report(&s) || outputs_prune(job, output_groups_outdated_by(GROUP_DECODE));
    buffer_free(&s.hypotheses);
    buffer_free(&s.references);
    textgrid_file_free(&s.file);
    model_free(&s.model);
    return failed ? -1 : 0;
}
