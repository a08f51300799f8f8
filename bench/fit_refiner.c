/* Fits the refiner's weights for broad classes, and prints them as acoustic/boundaries/weights.inc.
 * bench/fit_refiner.sh runs it.
 * usage: fit_refiner [--attach MODEL NEW_MODEL] REFERENCE [RUN...]
 *   REFERENCE has the phones that people timed, as for `drover evaluate`. Each RUN is the output
 *   folder of some of that corpus, aligned with boundaries.refine=false. With --attach, a copy of
 *   the model gets the weights instead; with no RUN, they move no boundary. */
#include "acoustic/boundaries/fitting.h"
#include "base/artifact.h"
#include "base/files/file.h"
#include "base/files/text_file.h"
#include "compute/cpu/vector.h"
#include "corpus/audio/perturb.h"
#include "corpus/labels/textgrid.h"
#include "corpus/labels/timed_labels.h"
#include "exchange/model_file.h"
#include "schemas/formats.h"
#include "schemas/paths.h"

#include <string.h>
#include <unistd.h>

/* Of each recording in each run. The first is left as it is. */
enum { COPIES = 4, FILE_BYTES_MAX = 1 << 30, NUMBERS_IN_A_LINE = 10 };

static struct error problem;
static struct rng rng = {1};

static void require(bool has_failed)
{
    if (!has_failed)
        return;
    fprintf(stderr, "fit_refiner: %s\n", problem.message);
    exit(1);
}

static bool chance(double probability)
{
    return rng_uniform(&rng) < probability;
}

static double between(double low, double high)
{
    return low + (high - low) * rng_uniform(&rng);
}

/* Other rates, and the settings that Kaldi's and MFA's models have. */
static struct feature_options vary_features(struct feature_options features)
{
    if (chance(0.25))
        features.sample_rate = chance(0.7) ? 8000 : 22000;
    if (chance(0.15))
        features.cepstra = features.mfcc_bins = 40;
    features.use_energy = chance(0.15);
    return features;
}

/* A room, a noise of some colour, a microphone that lacks the low or the high frequencies, and a
 * gain. */
static void degrade(struct audio *audio, int32_t rate)
{
    size_t count = audio->samples.count;
    if (chance(0.3)) {
        struct audio room = {0};
        double decay = 6.9 / between(0.15, 0.6) / rate;
        double level = sqrt(2 * decay) * pow(10, -between(3, 20) / 20);
        for (int32_t i = 0; i < rate / 4; i++)
            vector_push(&room.samples, (float)(i ? level * exp(-decay * i) * rng_normal(&rng) : 1));
        audio_reverberate(audio, &room);
        free(room.samples.items);
    }
    float *samples = audio->samples.items;
    SCOPED_FREE float *noise = mem_alloc(count, sizeof *noise);
    double colour = 1 - pow(10, between(-2, 0));
    for (size_t i = 1; i < count; i++)
        noise[i] = (float)(colour * noise[i - 1] + between(-1, 1));
    if (chance(0.8))
        audio_add_noise(audio, noise, between(10, 45));
    double pole = exp(-2 * M_PI * between(100, 1500) / rate);
    double low_gain = pow(10, between(-1, 0.3));
    double high_gain = pow(10, between(-1.3, 0.3));
    double low = 0;
    for (size_t i = 0; i < count; i++) {
        low = pole * low + (1 - pole) * samples[i];
        samples[i] = (float)(low_gain * low + high_gain * (samples[i] - low));
    }
}

static void add_copy(struct refiner_examples *examples, const char *path, struct utterance u,
                     struct fixed_spans spans, struct feature_options features, bool is_changed)
{
    features = is_changed ? vary_features(features) : features;
    features.fbank_bins = 0;
    struct audio audio = {0};
    require(
        audio_read(&(struct audio_source){.path = path}, features.sample_rate, &audio, &problem));
    if (is_changed)
        degrade(&audio, features.sample_rate);
    struct extractor *extractor = extractor_new(&features, &problem);
    struct workspace space;
    require(!extractor || extractor_open_space(extractor, &space, NULL, &problem));
    u.frames = extractor_frames(extractor, audio.samples.count);
    SCOPED_FREE float *rows =
        mem_alloc((size_t)u.frames, ((size_t)features.cepstra + 1) * sizeof *rows);
    u.mfcc = rows + u.frames;
    struct waveform wave = {audio.samples.items, audio.samples.count, rng_next(&rng)};
    require(extractor_run(extractor, &space, &wave, 1,
                          (struct feature_rows){rows + u.frames, rows, rows, NULL}, &problem));
    refiner_examples_add(examples, &features, extractor_frame_seconds(extractor), &u, spans);
    workspace_close(&space);
    extractor_free(extractor);
    free(audio.samples.items);
}

static struct alignment read_alignment(const char *path, const struct model *model,
                                       struct arena *arena)
{
    SCOPED(buffer_free) struct buffer text = {0};
    struct textgrid grid;
    require(text_read_file(path, "", FILE_BYTES_MAX, &text, &problem) ||
            textgrid_parse(text.data, path, arena, &grid, &problem));
    const struct tier *tier = &grid.tiers[grid.count - 1];
    struct segment *segments = arena_new(arena, struct segment, tier->count);
    for (int32_t i = 0; i < tier->count; i++) {
        int32_t phone = MAX(symbols_find(&model->hmm.phones, tier->intervals[i].label), 0);
        segments[i] = (struct segment){
            phone_label(phone, PLACE_WHOLE), phone < model->hmm.first_speech_phone ? -1 : 0,
            .end_frame = 1000 * tier->intervals[i].end / model->features.frame_shift_ms};
    }
    return (struct alignment){tier->count, .segments = segments};
}

static struct fixed_spans spans_of(const struct labelled_utterance *timed, const struct hmm *hmm,
                                   struct arena *arena)
{
    struct fixed_span *spans = arena_new(arena, struct fixed_span, timed->intervals.count);
    for (size_t i = 0; i < timed->intervals.count; i++) {
        const struct interval *at = &timed->intervals.items[i];
        spans[i] = (struct fixed_span){at->start, at->end, SPAN_PHONE,
                                       symbols_find(&hmm->phones, at->label), .token = -1};
    }
    return (struct fixed_spans){(int32_t)timed->intervals.count, spans};
}

/* Some phones lose their class, as those of a lexicon whose names tell nothing. */
static void use_classes(struct boundary *b, const int32_t *class_sides)
{
    bool are_unknown = chance(0.1);
    for (int32_t side = 0; side < 2; side++) {
        int32_t class = class_sides[2 * b->phones[side] + side] / 2;
        b->phones[side] =
            class != REFINER_PAUSE && (are_unknown || chance(0.05)) ? PHONE_CLASS_UNKNOWN : class;
    }
}

static void add_run(struct refiner_examples *examples, const char *run,
                    const struct timed_labels *reference)
{
    SCOPED(model_free) struct model model = {0};
    SCOPED(buffer_free) struct buffer sources = {0};
    require(
        model_read_file(path_printf("%s/" OUTPUT_MODEL, run).text, &model, &problem) ||
        file_read(path_printf("%s/" OUTPUT_SOURCES, run).text, FILE_BYTES_MAX, &sources, &problem));
    size_t first = examples->shifts_ms.count;
    char *cursor = sources.data;
    for (char *line = text_next_line(&cursor); line; line = text_next_line(&cursor)) {
        SCOPED(arena_free) struct arena arena = {0};
        const char *file = cell_unescape(strsep(&line, "\t"));
        int32_t timed = symbols_find(&reference->ids, path_name(file));
        const char *grid = arena_printf(&arena, "%s/textgrids/%s.TextGrid", run, file);
        if (timed < 0 || !strsep(&line, "\t") || !line || access(grid, F_OK) != 0)
            continue;
        const char *audio = cell_unescape(strsep(&line, "\t"));
        struct utterance u = {.alignment = read_alignment(grid, &model, &arena)};
        struct fixed_spans spans =
            spans_of(&reference->utterances.items[timed], &model.hmm, &arena);
        for (int32_t copy = 0; copy < COPIES; copy++)
            add_copy(examples, audio, u, spans, model.features, copy > 0);
    }
    SCOPED_FREE int32_t *class_sides = refiner_class_sides(&model.hmm);
    for (size_t i = first; i < examples->shifts_ms.count; i++)
        use_classes(&examples->batch.boundaries.items[i], class_sides);
}

static void attach(const float *weights, const char *from, const char *to)
{
    SCOPED(model_free) struct model model = {0};
    require(model_read_file(from, &model, &problem));
    free(model.refiner);
    model.refiner = refiner_of_classes(weights, &model.hmm);
    SCOPED(buffer_free) struct buffer file = artifact_begin(&FORMATS[FORMAT_MODEL].header);
    model_write(&model, &file);
    artifact_seal(&file);
    require(file_write(to, file.data, file.size, NOT_DURABLE, &problem));
}

int main(int argc, char **argv)
{
    int first = argc > 1 && strcmp(argv[1], "--attach") == 0 ? 4 : 1;
    if (argc <= first) {
        fputs("usage: fit_refiner [--attach MODEL NEW_MODEL] REFERENCE [RUN...]\n", stderr);
        return 2;
    }
    vector_prepare_process();
    SCOPED(timed_labels_free) struct timed_labels reference = {0};
    SCOPED(refiner_examples_free) struct refiner_examples examples = {0};
    require(timed_labels_read(argv[first], TIER_PHONES, &reference, &problem));
    for (int i = first + 1; i < argc; i++)
        add_run(&examples, argv[i], &reference);
    SCOPED_FREE float *weights = refiner_blank(REFINER_CLASSES, 0);
    if (examples.shifts_ms.count > 0)
        refiner_fit(weights, REFINER_CLASSES, &examples, 0);
    fprintf(stderr, "fit_refiner: %zu examples\n", examples.shifts_ms.count);
    if (first > 1) {
        attach(weights, argv[2], argv[3]);
        return 0;
    }
    puts("/* Made by bench/fit_refiner.sh from the Berlin Database of Emotional Speech (CC0). */");
    for (size_t i = 0, count = refiner_length(REFINER_CLASSES); i < count; i++)
        printf("%.3fF,%c", weights[i], (i + 1) % NUMBERS_IN_A_LINE && i + 1 < count ? ' ' : '\n');
    return 0;
}
