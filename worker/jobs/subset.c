/* subset: gathers one shard for the GMM stages from several of the corpus's.
 *
 * Each source is cut into blocks of one speaker's speech, which are dealt among the parts. Of its
 * own part the job takes a share of the blocks, evenly spread, and any utterance with a phone that
 * it has not yet taken. The filterbank is left behind, since only a network reads it. */
#include "acoustic/speaker_cmvn.h"
#include "worker/jobs/jobs.h"

#include <string.h>

/* As much as one fMLLR transform serves. */
#define BLOCK_SECONDS_MAX 90.0

struct gatherer {
    const struct subset_params *params;
    struct lexicon vocabulary;
    struct variants variants;
    bool *has_phone;
    double seen_seconds, taken_seconds, seen_frames, taken_frames;
    struct shard header;
    struct buffer transcripts, features;
    struct chosen_speakers speakers;
};

/* Notes the phones of each word's first pronunciation, and returns whether any was new. */
static bool note_phones(struct gatherer *g, const struct transcript *transcript)
{
    bool any = false;
    for (int32_t i = 0; i < transcript->count; i++) {
        int32_t word = transcript->tokens[i].word;
        if (word >= g->vocabulary.words.count || g->variants.first[word] < 0)
            continue;
        const struct pronunciation *entry =
            &g->vocabulary.pronunciations.items[g->variants.first[word]];
        const int32_t *phones = lexicon_phones(&g->vocabulary, entry);
        for (int32_t at = 0; at < entry->length; at++) {
            any |= !g->has_phone[phones[at]];
            g->has_phone[phones[at]] = true;
        }
    }
    return any;
}

static void gather_block(struct gatherer *g, const struct utterance *u, const struct utterance *end,
                         double seconds)
{
    g->seen_seconds += seconds;
    bool is_due = g->taken_seconds == 0 ||
                  g->taken_seconds + seconds / 2 <= g->params->share * g->seen_seconds;
    for (; u < end; u++) {
        if (*u->problem)
            continue;
        g->seen_frames += u->frames;
        if (!note_phones(g, &u->transcript) && !is_due)
            continue;
        shard_write_transcript(u, &g->transcripts);
        shard_write_features(&g->header, u, &g->features);
        chosen_speakers_add(&g->speakers, u, g->header.cepstra);
        g->header.count++;
        g->taken_seconds += u->seconds;
        g->taken_frames += u->frames;
    }
}

static double usable_seconds(const struct utterance *u)
{
    return *u->problem ? 0 : u->seconds;
}

/* Blocks are shortened where a part would otherwise take less than one from each source. `turn`
 * differs among the sources, so that those of a single block do not all go to the first part. */
static void gather_source(struct gatherer *g, const struct shard *source, size_t turn)
{
    const struct utterance *end = source->utterances + source->count;
    size_t parts = (size_t)MAX(g->params->parts, 1);
    double total = 0;
    for (const struct utterance *u = source->utterances; u < end; u++)
        total += usable_seconds(u);
    double longest = MIN(g->params->share * total / (double)parts, BLOCK_SECONDS_MAX);
    for (const struct utterance *first = source->utterances, *u = first; first < end; first = u) {
        double seconds = usable_seconds(u++);
        while (u < end && strcmp(u->speaker, first->speaker) == 0 &&
               seconds + usable_seconds(u) <= longest)
            seconds += usable_seconds(u++);
        if (turn++ % parts == (size_t)g->params->part)
            gather_block(g, first, u, seconds);
    }
}

static int gather(struct job *job, struct gatherer *g)
{
    g->variants = lexicon_variants(&g->vocabulary, &job->arena);
    g->has_phone = arena_new(&job->arena, bool, g->vocabulary.phones.count);
    for (size_t index = 0; index < job_input_count(job, FORMAT_TRANSCRIPTS); index++) {
        struct shard source;
        if (shard_load(job, index, NULL, &source))
            return -1;
        if (index == 0) {
            g->header =
                (struct shard){.frame_seconds = source.frame_seconds, .cepstra = source.cepstra};
            shard_write_header(&(struct shard){0}, &g->transcripts);
            shard_write_header(&g->header, &g->features);
        }
        gather_source(g, &source, index);
        job_release_inputs(job);
    }
    shard_rewrite_count(&g->transcripts, g->header.count);
    shard_rewrite_count(&g->features, g->header.count);
    facts_state(job->facts, corpus_frames, g->seen_frames);
    facts_state(job->facts, subset_frames, g->taken_frames);
    struct buffer speakers = job_begin_output(FORMAT_SPEAKERS);
    chosen_speakers_write(&g->speakers, &speakers);
    return job_put(job, FORMAT_SPEAKERS, &speakers) ||
           job_put(job, FORMAT_TRANSCRIPTS, &g->transcripts) ||
           job_put(job, FORMAT_FEATURES, &g->features);
}

int run_subset(struct job *job)
{
    struct gatherer g = {job_params(job, subset),
                         .transcripts = job_begin_output(FORMAT_TRANSCRIPTS),
                         .features = job_begin_output(FORMAT_FEATURES)};
    bool failed = job_vocabulary(job, &g.vocabulary) || gather(job, &g);
    lexicon_free(&g.vocabulary);
    buffer_free(&g.transcripts);
    buffer_free(&g.features);
    chosen_speakers_free(&g.speakers);
    return failed ? -1 : 0;
}
