#include "graph/decoder.h"

#include "base/progress.h"
#include "graph/search_tables.h"

/* A GPU's lanes share this room. The CPU has a few, so that short recordings fill a network's
 * blocks together. */
enum { LANES_BYTES = 896 << 20, CPU_LANES = 4 };
/* A round is one chunk for each busy lane. A network's context is computed again for each chunk, so
 * chunks are long; but a lane that has finished waits for the round to end. */
enum { CPU_ROUND_FRAMES = 4096 };
enum { CHUNK_FRAMES_MIN = 64, CHUNK_FRAMES_MAX = 8192 };
/* Links are delivered once they are this part of a piece old, when few paths are left among them.
 */
enum { DELIVERY_LAG_SHARE = 8 };

struct recording {
    size_t index;
    int32_t frames;
};

struct lane {
    bool is_busy;
    struct recording recording;
    int32_t frame, delivered_frame, narrowed_frames;
    int32_t open_frame; /* of a delivery in this round, or else 0 */
    struct lattice_builder builder;
};

struct decoder {
    struct decoder_options options;
    struct search_tables tables;
    struct workspace space;
    struct beam_op op;
    int32_t lane_count;
    struct lane *lanes;
    struct decoder_counts counts;
    /* One round's. */
    VECTOR(struct beam_chunk) chunks;
    VECTOR(struct score_chunk) requests;
    VECTOR(float) host_scores; /* for a search on the CPU of scores from a GPU */
};

struct decoder *decoder_new(const struct decoding_graph *graph,
                            const struct decoder_options *options, struct backend *backend,
                            struct error *err)
{
    struct decoder *d = mem_alloc(1, sizeof *d);
    struct beam_options *search = &d->op.options;
    d->options = *options;
    d->tables = search_tables_make(graph, options->search.scale, options->heads_for_end);
    *search = options->search;
    search->moves_max = MIN(search->moves_max, BEAM_GPU_MOVES_MAX);
    size_t graph_bytes = search_tables_bytes(&d->tables, graph);
    size_t lane_bytes = beam_lane_bytes(search);
    /* A workspace is halved until it fits, so a large graph starts from twice its size. */
    if (workspace_open(&d->space, backend, graph_bytes + lane_bytes,
                       MAX(graph_bytes + LANES_BYTES, 2 * (graph_bytes + 8 * lane_bytes)), err)) {
        decoder_free(d);
        return NULL;
    }
    *search = d->space.is_host ? options->search : *search;
    d->lane_count = d->space.is_host
                        ? CPU_LANES
                        : (int32_t)MIN((d->space.bytes - graph_bytes) / lane_bytes, BEAM_LANES_MAX);
    d->op.graph = search_tables_send(&d->tables, graph, &d->space);
    d->op.lanes = workspace_take(&d->space, (size_t)d->lane_count, beam_lane_bytes(search));
    d->lanes = mem_alloc((size_t)d->lane_count, sizeof *d->lanes);
    for (int32_t i = 0; i < d->lane_count; i++)
        d->lanes[i].builder = (struct lattice_builder){.graph = graph, .options = search};
    return d;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    for (int32_t i = 0; i < decoder->lane_count; i++)
        free(decoder->lanes[i].builder.arcs.items);
    workspace_close(&decoder->space);
    search_tables_free(&decoder->tables);
    free(decoder->lanes);
    free(decoder->chunks.items);
    free(decoder->requests.items);
    free(decoder->host_scores.items);
    free(decoder);
}

int32_t decoder_frames_min(const struct decoder *decoder)
{
    return decoder->options.heads_for_end ? decoder->tables.frames_to_end.items[0] : 0;
}

struct decoder_counts decoder_counts(const struct decoder *decoder)
{
    return decoder->counts;
}

static void take_delivery(void *context, int32_t index, const struct beam_delivery *delivery,
                          const struct beam_arc *arcs)
{
    struct lane *lane = &((struct decoder *)context)->lanes[index];
    struct lattice_builder *b = &lane->builder;
    vector_reserve(&b->arcs, b->arcs.count + (size_t)delivery->count);
    memcpy(b->arcs.items + b->arcs.count, arcs, (size_t)delivery->count * sizeof *arcs);
    b->arcs.count += (size_t)delivery->count;
    lane->open_frame = delivery->open_frame;
    lane->narrowed_frames = delivery->narrowed_frames;
}

/* Gives each busy lane a chunk of up to so many frames. Returns their sum. */
static size_t plan_round(struct decoder *d, int32_t chunk_frames)
{
    size_t sum = 0;
    d->chunks.count = d->requests.count = 0;
    for (struct lane *lane = d->lanes; lane < d->lanes + d->lane_count; lane++) {
        if (!lane->is_busy)
            continue;
        int32_t frames = MIN(chunk_frames, lane->recording.frames - lane->frame);
        struct beam_chunk chunk = {(int32_t)(lane - d->lanes), lane->frame, lane->frame + frames,
                                   .recording_frames = lane->recording.frames};
        if (chunk.end_frame - lane->delivered_frame >= 2 * d->options.piece_frames) {
            chunk.delivers_until = chunk.end_frame - d->options.piece_frames / DELIVERY_LAG_SHARE;
            lane->delivered_frame = chunk.end_frame;
        }
        vector_push(&d->chunks, chunk);
        vector_push(&d->requests,
                    (struct score_chunk){lane->recording.index, lane->frame, frames, NULL});
        lane->frame += frames;
        lane->open_frame = 0;
        sum += (size_t)frames;
    }
    return sum;
}

/* The longest go first, so that any which must wait for one of a GPU's multiprocessors are short.
 */
static int compare_chunks(const void *left, const void *right)
{
    const struct beam_chunk *a = left;
    const struct beam_chunk *b = right;
    int32_t longer = (b->end_frame - b->first_frame) - (a->end_frame - a->first_frame);
    return longer ? longer : a->lane - b->lane;
}

static int search_round(struct decoder *d, size_t frames, const struct score_source *source,
                        struct error *err)
{
    size_t pdfs = (size_t)d->op.options.pdf_count;
    size_t mark = source->space->used;
    float *scores = workspace_take(source->space, frames * pdfs, sizeof *scores);
    bool is_copied = d->space.is_host && !source->space->is_host;
    float *searched = is_copied ? vector_reserve(&d->host_scores, frames * pdfs) : scores;
    for (size_t i = 0, at = 0; i < d->chunks.count; i++) {
        d->requests.items[i].scores = scores + at;
        d->chunks.items[i].scores = searched + at;
        at += (size_t)d->requests.items[i].frames * pdfs;
    }
    source->score(source->context, d->requests.items, d->requests.count);
    vector_sort(&d->chunks, compare_chunks);
    d->op.chunk_count = (int32_t)d->chunks.count;
    d->op.host_chunks = d->chunks.items;
    bool failed =
        workspace_get(source->space, searched, scores, frames * pdfs * sizeof *scores, err) ||
        workspace_ops(&d->space)->beam_search(d->space.backend, &d->op,
                                              &(struct beam_sink){take_delivery, d}, err);
    workspace_rewind(source->space, mark);
    return failed ? -1 : 0;
}

/* Hands on any piece that a lane's round has completed. */
static int pass_piece(struct decoder *d, struct lane *lane, const struct lattice_sink *sink)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct raw_lattice piece;
    progress_tick();
    if (lane->frame == lane->recording.frames) {
        piece = lattice_builder_finish(&lane->builder, lane->frame, &arena);
        d->counts.frames += lane->frame;
        d->counts.narrowed_frames += lane->narrowed_frames;
        lane->is_busy = false;
    } else if (!lattice_builder_cut(&lane->builder, lane->open_frame, d->options.piece_frames,
                                    &piece, &arena)) {
        return 0;
    }
    return sink->take(sink->context, lane->recording.index, &piece);
}

static int compare_lengths(const void *left, const void *right)
{
    const struct recording *a = left;
    const struct recording *b = right;
    return a->frames != b->frames ? a->frames - b->frames : (int)b->index - (int)a->index;
}

int decoder_run(struct decoder *decoder, const int32_t *frames, size_t count,
                const struct score_source *source, const struct lattice_sink *sink,
                struct error *err)
{
    struct decoder *d = decoder;
    /* The longest go first, so that the lanes finish together. */
    SCOPED_FREE VECTOR(struct recording) waiting = {0};
    for (size_t i = 0; i < count; i++) {
        if (frames[i] >= 0)
            vector_push(&waiting, (struct recording){i, frames[i]});
    }
    vector_sort(&waiting, compare_lengths);
    size_t fitting = (source->space->bytes / 2 - WORKSPACE_ALIGNMENT) /
                     ((size_t)d->op.options.pdf_count * sizeof(float));
    int32_t round_frames =
        (int32_t)MIN(fitting, d->space.is_host ? CPU_ROUND_FRAMES : DECODER_ROUND_FRAMES);
    int32_t lanes = CLAMP(round_frames / CHUNK_FRAMES_MIN, 1, d->lane_count);
    for (;;) {
        int32_t busy = 0;
        for (struct lane *lane = d->lanes; lane < d->lanes + lanes; lane++) {
            if (!lane->is_busy && waiting.count > 0)
                *lane =
                    (struct lane){true, waiting.items[--waiting.count], .builder = lane->builder};
            busy += lane->is_busy;
        }
        if (busy == 0)
            return 0;
        if (search_round(d, plan_round(d, MIN(round_frames / busy, CHUNK_FRAMES_MAX)), source, err))
            return -1;
        for (size_t i = 0; i < d->chunks.count; i++) {
            if (pass_piece(d, &d->lanes[d->chunks.items[i].lane], sink))
                return -1;
        }
    }
}
