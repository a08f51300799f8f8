#include "graph/cuts.h"

/* A piece ends in the first pause after this long, which must be longer the sooner it comes. */
#define PIECE_SECONDS 8.0
#define PIECE_SECONDS_MAX 25.0
#define PAUSE_SECONDS 0.25
/* Shorter gaps stay inside pieces, where noise can account for them. */
#define INTERRUPTION_SECONDS_MIN 3.0
#define LONG_PAUSE_SECONDS 6.0
/* The part of a long gap that stays with the piece beside it. */
#define MARGIN_SECONDS 0.3

static bool is_interruption(const struct path_arc *arc)
{
    return arc->label == phone_label(PHONE_UNKNOWN, PLACE_GAP);
}

bool cuts_interrupt(const struct cuts *cuts)
{
    bool any = false;
    for (size_t i = 0; i < cuts->all.count; i++)
        any |= cuts->all.items[i].kind == PIECE_UNTRANSCRIBED;
    return any;
}

/* The frames before a word, or after the last word. */
struct gap {
    int32_t start, end, interrupted, next_token;
    bool is_last;
};

static void cut_at_gap(struct cuts *cuts, struct gap gap, double frame_seconds)
{
    int32_t piece_start = cuts->all.count ? cuts->all.items[cuts->all.count - 1].end_frame : 0;
    double piece_seconds = (gap.start - piece_start) * frame_seconds;
    double seconds = (gap.end - gap.start) * frame_seconds;
    int32_t margin = (int32_t)(MARGIN_SECONDS / frame_seconds);
    bool untranscribed = gap.interrupted * frame_seconds >= INTERRUPTION_SECONDS_MIN;
    if (untranscribed || seconds >= LONG_PAUSE_SECONDS) {
        if (gap.next_token > 0)
            vector_push(&cuts->all, (struct cut){PIECE_WORDS, gap.start + margin, gap.next_token});
        /* A pause with a short sound in it is searched, with no words, to find what that is. */
        enum piece_kind kind = untranscribed         ? PIECE_UNTRANSCRIBED
                               : gap.interrupted > 0 ? PIECE_WORDS
                                                     : PIECE_PAUSE;
        vector_push(&cuts->all,
                    (struct cut){kind, gap.is_last ? gap.end : gap.end - margin, gap.next_token});
    } else if (gap.is_last) {
        vector_push(&cuts->all, (struct cut){PIECE_WORDS, gap.end, gap.next_token});
    } else if (piece_seconds >= PIECE_SECONDS &&
               seconds >= PAUSE_SECONDS * (PIECE_SECONDS_MAX - piece_seconds) /
                              (PIECE_SECONDS_MAX - PIECE_SECONDS)) {
        vector_push(&cuts->all,
                    (struct cut){PIECE_WORDS, (gap.start + gap.end) / 2, gap.next_token});
    }
}

void cuts_find(struct cuts *cuts, const struct path *path, double frame_seconds)
{
    struct gap gap = {0};
    cuts->all.count = 0;
    for (size_t i = 0; i < path->arcs.count; i++) {
        const struct path_arc *arc = &path->arcs.items[i];
        if (arc->output)
            cut_at_gap(cuts, gap, frame_seconds);
        gap.interrupted += is_interruption(arc) ? arc->end - gap.end : 0;
        gap.end = arc->end;
        if (label_place(arc->label) != PLACE_GAP)
            gap = (struct gap){gap.end, gap.end, 0, MAX(gap.next_token, arc->output), false};
    }
    gap.is_last = true;
    cut_at_gap(cuts, gap, frame_seconds);
}
