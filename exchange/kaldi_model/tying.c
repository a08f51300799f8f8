#include "exchange/kaldi_model/tying.h"

#include <math.h>

/* Kaldi gives a pdf Gaussians in proportion to about the fourth root of its frames, whose number
 * the model does not keep. */
enum { FRAMES_POWER = 4 };
/* A pool of all speech is kept broad, so that it does not outdo the phones themselves. */
enum { BROAD_GAUSSIANS = 32, PDFS_MAX = 1 << 16 };

/* What noise borrows was trained on speech. Its variances grow by this, to reach other sounds. */
#define NOISE_WIDENING 2.0F

static int compare_sources(const void *left, const void *right)
{
    const struct pdf_source *a = left;
    const struct pdf_source *b = right;
    return a->root != b->root ? a->root - b->root : a->kaldi_pdf - b->kaldi_pdf;
}

static void number_roots(struct kaldi_tying *t, const struct mdl_file *mdl,
                         const struct phone_set *phones)
{
    t->first_root = mem_alloc((size_t)phones->names.count + 1, sizeof *t->first_root);
    for (int32_t phone = 0; phone < phones->names.count; phone++) {
        int32_t id = phones->ids.items[phone].by_place[PLACE_GAP];
        t->root_count +=
            keeps_topology(phones, phone) ? mdl_file_topology(mdl, id)->state_count : 1;
        t->first_root[phone + 1] = t->root_count;
    }
}

static void list_sources(struct kaldi_tying *t, const struct mdl_file *mdl,
                         const struct phone_set *phones)
{
    t->borrows_noise = !phones->ids.items[PHONE_NOISE].by_place[PLACE_GAP];
    bool has_unknown = keeps_topology(phones, PHONE_UNKNOWN);
    for (size_t i = 0; i < mdl->triples.count; i++) {
        const struct triple *triple = &mdl->triples.items[i];
        int32_t phone = label_phone(phones->labels[triple->phone]);
        bool stands_for_unknown =
            has_unknown ? phone == PHONE_UNKNOWN : phone >= phones->first_speech_phone;
        struct pdf_source source = {t->first_root[phone] +
                                        (phone == PHONE_NOISE ? 0 : triple->state),
                                    .kaldi_pdf = triple->pdf};
        vector_push(&t->sources, source);
        source.root = t->first_root[PHONE_NOISE];
        if (stands_for_unknown && t->borrows_noise)
            vector_push(&t->sources, source);
        source.root = t->first_root[PHONE_UNKNOWN];
        if (stands_for_unknown && !has_unknown)
            vector_push(&t->sources, source);
    }
    vector_sort(&t->sources, compare_sources);
    size_t kept = 0;
    for (size_t i = 0; i < t->sources.count; i++) {
        if (kept == 0 || compare_sources(&t->sources.items[kept - 1], &t->sources.items[i]) != 0)
            t->sources.items[kept++] = t->sources.items[i];
    }
    t->sources.count = kept;
}

/* A pdf's frames are divided among its copies. Noise and the unknown phone get few of those that
 * they borrow. */
static void weigh_sources(struct kaldi_tying *t, const struct mdl_file *mdl,
                          const struct phone_set *phones)
{
    SCOPED_FREE double *shares = mem_alloc(mdl->pdfs.ends.count, sizeof *shares);
    struct pdf_source *end = t->sources.items + t->sources.count;
    for (struct pdf_source *s = t->sources.items; s < end; s++) {
        s->weight = 1;
        for (int32_t phone = PHONE_NOISE; phone <= PHONE_UNKNOWN; phone++) {
            if (s->root == t->first_root[phone] && !phones->ids.items[phone].by_place[PLACE_GAP])
                s->weight = 0.01;
        }
        shares[s->kaldi_pdf] += s->weight;
    }
    for (struct pdf_source *s = t->sources.items; s < end; s++)
        s->weight *=
            pow(mixtures_size(&mdl->pdfs, s->kaldi_pdf), FRAMES_POWER) / shares[s->kaldi_pdf];
}

int kaldi_tying_make(struct kaldi_tying *tying, const struct mdl_file *mdl,
                     const struct phone_set *phones, const struct model_files *files,
                     struct error *err)
{
    struct kaldi_tying *t = tying;
    number_roots(t, mdl, phones);
    list_sources(t, mdl, phones);
    weigh_sources(t, mdl, phones);
    t->first_pdf = mem_alloc((size_t)t->root_count + 1, sizeof *t->first_pdf);
    int32_t roots = 0;
    int64_t gaussians = 0;
    for (size_t i = 0; i < t->sources.count; i++) {
        struct pdf_source *s = &t->sources.items[i];
        bool starts_root = i == 0 || s[-1].root != s->root;
        roots += starts_root;
        t->pdf_count += starts_root || s->root >= t->first_root[phones->first_speech_phone];
        s->pdf = t->pdf_count - 1;
        t->first_pdf[s->root + 1] = t->pdf_count;
        gaussians += mixtures_size(&mdl->pdfs, s->kaldi_pdf);
    }
    if (roots < t->root_count)
        return model_files_refuse(files, "final.mdl", "a state with no pdf", err);
    if (t->pdf_count > PDFS_MAX || gaussians > MIXTURES_GAUSSIANS_MAX)
        return model_files_refuse(
            files, "final.mdl",
            "over 65,536 pdfs or a million Gaussians, counting each state's apart", err);
    return 0;
}

void kaldi_tying_free(struct kaldi_tying *tying)
{
    free(tying->first_root);
    free(tying->first_pdf);
    free(tying->sources.items);
}

const struct pdf_source *kaldi_tying_find(const struct kaldi_tying *tying, int32_t root,
                                          int32_t kaldi_pdf)
{
    return bsearch(&(struct pdf_source){root, .kaldi_pdf = kaldi_pdf}, tying->sources.items,
                   tying->sources.count, sizeof *tying->sources.items, compare_sources);
}

static void widen(struct mixtures *mixtures, int32_t pdf, float factor)
{
    for (int32_t g = mixtures_first(mixtures, pdf); g < mixtures->ends.items[pdf]; g++) {
        float *gaussian = mixtures->parameters.items + (size_t)g * gmm_width(mixtures->dim);
        for (int32_t i = 1; i <= mixtures->dim; i++)
            gaussian[mixtures->dim + i] *= factor;
    }
}

void kaldi_tying_apply(const struct kaldi_tying *tying, const struct mixtures *pdfs,
                       struct gmm *gmm)
{
    struct mixtures made = {.dim = pdfs->dim};
    const struct pdf_source *end = tying->sources.items + tying->sources.count;
    for (const struct pdf_source *s = tying->sources.items; s < end;) {
        const struct pdf_source *first = s;
        for (; s < end && s->pdf == first->pdf; s++)
            mixtures_add(&made, pdfs, s->kaldi_pdf, s->weight);
        mixtures_close(&made, s - first > BROAD_GAUSSIANS ? BROAD_GAUSSIANS : MIXTURE_MAX);
        if (tying->borrows_noise && first->root == tying->first_root[PHONE_NOISE])
            widen(&made, first->pdf, NOISE_WIDENING);
    }
    mixtures_move_to(&made, gmm);
}
