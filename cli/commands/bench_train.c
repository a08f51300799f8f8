/* Times the trainer that nnet-train jobs use, on random egs in host memory. */
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "cli/commands/commands.h"
#include "cli/gpu_choice.h"
#include "cli/terminal.h"
#include "compute/cpu/vector.h"
#include "nnet/lfmmi/lfmmi.h"
#include "nnet/lfmmi/numerator.h"
#include "nnet/trainer.h"

enum { REPEATS = 5, SOAK_WINDOW = 1000, GPU_STEPS = 100, CPU_STEPS = 2 };
/* The denominator of five hours of LibriSpeech has 5,000 states and 39,000 arcs. This is larger. */
enum { DENOMINATOR_STATES = 6000, ARCS_PER_STATE = 12, PHONE_FRAMES = 8 };

static const struct network {
    const char *name;
    int32_t inputs, hidden, outputs, chunks, frames;
    int32_t bottleneck; /* a factorised network is timed with both objectives */
} NETWORKS[] = {{"tdnn-1024", 40, 1024, 4096, 128, 150, 0},
                {"tdnn-256", 40, 256, 512, 32, 50, 0},
                {"tdnnf-768", 40, 768, 2000, 128, 150, 96}};

/* A TDNN-F as in Kaldi's LF-MMI recipes. */
static struct nnet *make_factorised_network(const struct network *network)
{
    enum { NEAR_LAYERS = 3, FAR_LAYERS = 8 };
    int32_t dim = network->hidden;
    struct layer_spec layers[NNET_LAYERS_MAX] = {{.dim = dim, .taps = 3, .offsets = {-1, 0, 1}}};
    int32_t count = 1;
    for (int32_t i = 0; i < NEAR_LAYERS + FAR_LAYERS; i++) {
        int32_t reach = i < NEAR_LAYERS ? 1 : 3;
        struct layer_spec spec = {.dim = dim,
                                  .taps = 3,
                                  .offsets = {-reach, 0, reach},
                                  .bypass = 0.66F,
                                  .stride = i == NEAR_LAYERS ? 3 : 1};
        count = layers_append(layers, count, spec, network->bottleneck);
    }
    layers[count++] = (struct layer_spec){
        .dim = 2 * network->bottleneck, .taps = 1, .kind = LAYER_LINEAR, .is_branch_point = true};
    for (int head = 0; head < 2; head++) {
        layers[count++] = (struct layer_spec){.dim = dim, .taps = 1};
        layers[count++] =
            (struct layer_spec){.dim = 2 * network->bottleneck, .taps = 1, .kind = LAYER_LINEAR};
        layers[count++] =
            (struct layer_spec){.dim = network->outputs, .taps = 1, .kind = LAYER_OUTPUT};
    }
    return nnet_new(network->inputs, layers, count, 0, 1);
}

static struct nnet *make_network(const struct network *network)
{
    if (network->bottleneck > 0)
        return make_factorised_network(network);
    int32_t dim = network->hidden;
    const struct layer_spec near = {.dim = dim, .taps = 3, .offsets = {-1, 0, 1}};
    const struct layer_spec far = {.dim = dim, .taps = 3, .offsets = {-3, 0, 3}};
    const struct layer_spec first = {.dim = dim, .taps = 5, .offsets = {-2, -1, 0, 1, 2}};
    const struct layer_spec output = {.dim = network->outputs, .taps = 1, .kind = LAYER_OUTPUT};
    const struct layer_spec layers[] = {first, near, near, far, far, far, output};
    return nnet_new(network->inputs, layers, COUNT_OF(layers), 0, 1);
}

static struct egs make_egs(const struct network *network, const struct nnet *net, int32_t steps,
                           struct arena *arena)
{
    struct egs egs = {
        .shape = {net->layers[0].in_dim, net->left, net->right, network->frames, net->classes},
        .count = steps * network->chunks,
        .supervision_size = nnet_output_frames(net, network->frames)};
    size_t values = (size_t)egs.count * egs_chunk_values(&egs.shape);
    size_t frames = (size_t)egs.count * (size_t)egs.supervision_size;
    int8_t *input = arena_new(arena, int8_t, values);
    int32_t *labels = arena_new(arena, int32_t, frames);
    struct rng rng = {1};
    int32_t limit = (int32_t)sqrt(sqrt(5.0) * INPUT_SCALE / 2); /* for unit variance */
    for (size_t i = 0; i < values; i++)
        input[i] = (int8_t)(rng_below(&rng, 2 * limit + 1) - limit);
    for (size_t i = 0; i < frames; i++)
        labels[i] = rng_below(&rng, net->classes);
    egs.input = input;
    egs.supervision = labels;
    return egs;
}

/* As in a phone n-gram, a few states have most of the arcs, both in and out. */
static void make_denominator(struct denominator *d, int32_t classes, int32_t count, struct rng *rng)
{
    SCOPED_FREE struct denominator_state *states = mem_alloc((size_t)count, sizeof *states);
    SCOPED_FREE VECTOR(struct denominator_arc) arcs = {0};
    for (int32_t n = 0; n < count; n++) {
        int32_t context = rng_below(rng, classes / 2);
        states[n] = (struct denominator_state){2 * context, 2 * context + 1};
        int32_t degree = 1 + (int32_t)(3 * (ARCS_PER_STATE - 0.5) * pow(rng_uniform(rng), 2));
        for (int32_t i = 0; i < degree; i++) {
            int32_t to = 1 + (int32_t)((count - 1) * pow(rng_uniform(rng), 2));
            vector_push(&arcs, (struct denominator_arc){n, to, 1 / (float)degree});
        }
    }
    denominator_init(d, classes, states, count, arcs.items, (int32_t)arcs.count);
}

/* Each chunk is a random walk through the denominator. */
static void add_walk(struct egs_builder *builder, const struct denominator *d,
                     struct numerator_utterance u, struct rng *rng)
{
    const struct denominator_graph *g = &d->graph;
    u.phone_count = (u.frames + PHONE_FRAMES - 1) / PHONE_FRAMES;
    SCOPED_FREE struct numerator_phone *phones = mem_alloc((size_t)u.phone_count, sizeof *phones);
    for (int32_t i = 0, n = 0; i < u.phone_count; i++) {
        n = g->arcs[g->first_arc[n] + rng_below(rng, g->first_arc[n + 1] - g->first_arc[n])].to;
        phones[i] = (struct numerator_phone){g->states[n].entry_pdf, g->states[n].loop_pdf,
                                             i * PHONE_FRAMES, (i + 1) * PHONE_FRAMES,
                                             .predecessors = i > 0};
    }
    u.phones = phones;
    numerator_weigh(&u, d);
    numerator_add_chunk(builder, &u, 0);
}

/* Replaces the labels of egs with numerators, which live in the builder. */
static void give_numerators(struct egs *egs, struct egs_builder *builder,
                            const struct denominator *d, int32_t subsampling, struct rng *rng)
{
    SCOPED_FREE int16_t *rows = mem_alloc(egs_chunk_values(&egs->shape), sizeof *rows);
    struct numerator_utterance u = {.rows = rows,
                                    .frames = egs->shape.frames,
                                    .subsampling = subsampling,
                                    .tolerance_frames = 5};
    builder->shape = egs->shape;
    for (int32_t i = 0; i < egs->count; i++)
        add_walk(builder, d, u, rng);
    egs->supervision = egs_view(builder).supervision;
    egs->supervision_size = egs_view(builder).supervision_size;
}

static double step_operations(const struct pass *pass)
{
    double operations = 0;
    for (int32_t i = 0; i < pass->layer_count; i++) {
        const struct nnet_layer *layer = &pass->net->layers[i];
        operations += (i == 0 ? 4.0 : 6.0) * pass->layers[i].rows *
                      (double)(layer->bias_at - layer->weights_at);
    }
    return operations;
}

struct bench_options {
    const char *net; /* NULL for all */
    struct gpu_option gpu;
    int32_t steps, soak, inputs, outputs, chunks, states;
    bool uses_adam;
};

struct bench {
    struct backend *backend;
    struct trainer *trainer;
    struct egs egs;
    struct rng rng;
    struct objective_totals totals;
    int32_t steps; /* in the egs */
};

/* The seconds for each step of so many passes over the egs. Each ends by waiting for the GPU. */
static int time_passes(struct bench *bench, int32_t passes, double *seconds, struct error *err)
{
    double start = clock_seconds(CLOCK_MONOTONIC);
    for (int32_t i = 0; i < passes; i++) {
        bench->totals = (struct objective_totals){0};
        if (trainer_train(bench->trainer, &bench->egs, (struct ramp){1e-3, 1e-3, 0, 0}, &bench->rng,
                          &bench->totals, err))
            return -1;
    }
    *seconds = (clock_seconds(CLOCK_MONOTONIC) - start) / passes / bench->steps;
    return 0;
}

/* The seconds to copy one minibatch to the back end. In training this overlaps the steps. */
static double time_copies(struct bench *bench, struct error *err)
{
    struct backend *b = bench->backend;
    size_t values =
        (size_t)trainer_pass(bench->trainer)->chunks * egs_chunk_values(&bench->egs.shape);
    double start = clock_seconds(CLOCK_MONOTONIC);
    for (int32_t i = 0; i < bench->steps; i++) {
        void *staged = b->ops->stage(b, values * sizeof(int16_t));
        if (staged)
            egs_expand(bench->egs.input + (size_t)i * values, values, staged);
        b->ops->submit(b);
    }
    b->ops->finish(b, err);
    return (clock_seconds(CLOCK_MONOTONIC) - start) / bench->steps;
}

static int soak(struct bench *bench, int32_t steps, struct error *err)
{
    int32_t window = MAX(SOAK_WINDOW / bench->steps, 1);
    int32_t windows = MAX(steps / bench->steps / window, 2);
    struct rusage before;
    struct rusage after;
    getrusage(RUSAGE_SELF, &before);
    int64_t reservations = bench->backend->reservations;
    double cpu_start = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
    double start = clock_seconds(CLOCK_MONOTONIC);
    double seconds[2] = {0, 0};
    for (int32_t i = 0; i < windows; i++) {
        if (time_passes(bench, window, &seconds[i > 0], err))
            return -1;
    }
    getrusage(RUSAGE_SELF, &after);
    terminal_print(
        stdout,
        "  over %d steps: first %d at %.3f ms, last at %.3f ms; %.2f of a core; peak host memory "
        "%ld MB, then %ld MB; %zu MB on the GPU, with %d more reservations\n",
        windows * window * bench->steps, window * bench->steps, seconds[0] * 1e3, seconds[1] * 1e3,
        (clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start) /
            (clock_seconds(CLOCK_MONOTONIC) - start),
        before.ru_maxrss >> 10, after.ru_maxrss >> 10, bench->backend->reserved_bytes >> 20,
        (int)(bench->backend->reservations - reservations));
    return 0;
}

/* With LF-MMI if there is a denominator. `median` gets the seconds of a step. */
static int measure(struct backend *backend, struct network network, const struct denominator *d,
                   const struct bench_options *options, double *median, struct error *err)
{
    struct arena arena = {0};
    SCOPED(egs_builder_free) struct egs_builder numerators = {0};
    struct lfmmi lfmmi = LF_MMI;
    lfmmi.denominator = d;
    struct nnet *net = make_network(&network);
    struct trainer_options training = {
        .objective = d ? &lfmmi.objective : &CROSS_ENTROPY,
        .chunks = network.chunks,
        .frames = network.frames,
        .optimizer = {options->uses_adam, .momentum = 0.9F, .gradient_norm_max = 2}};
    struct bench bench = {.backend = backend,
                          .trainer = trainer_new(backend, net, &training, err),
                          .rng = {2},
                          .steps = options->steps};
    network.chunks = bench.trainer ? trainer_pass(bench.trainer)->chunks : 0;
    bench.egs = make_egs(&network, net, bench.steps, &arena);
    if (d)
        give_numerators(&bench.egs, &numerators, d, net->subsampling, &bench.rng);
    double seconds[1 + REPEATS]; /* the first warms up */
    int status = bench.trainer ? 0 : -1;
    for (size_t i = 0; i < COUNT_OF(seconds) && status == 0; i++)
        status = time_passes(&bench, 1, &seconds[i], err);
    if (status == 0) {
        qsort(seconds + 1, REPEATS, sizeof *seconds, compare_doubles);
        *median = seconds[1 + REPEATS / 2];
        terminal_print(stdout,
                       "%-10s %-5s %9.3f ms/step %10.0f frames/s %8.2f TFLOP/s  copy %.3f ms/step  "
                       "objective %.3f\n",
                       d ? "  LF-MMI" : network.name, backend->ops->name, *median * 1e3,
                       network.chunks * network.frames / *median,
                       step_operations(trainer_pass(bench.trainer)) / *median / 1e12,
                       time_copies(&bench, err) * 1e3,
                       bench.totals.log_probability / bench.totals.frames);
    }
    if (status == 0 && options->soak)
        status = soak(&bench, options->soak, err);
    trainer_free(bench.trainer);
    nnet_free(net);
    arena_free(&arena);
    return status;
}

static int measure_network(struct backend *backend, struct network network,
                           const struct bench_options *options, struct error *err)
{
    network.inputs = options->inputs ? options->inputs : network.inputs;
    network.outputs = options->outputs ? options->outputs : network.outputs;
    network.chunks = options->chunks ? options->chunks : network.chunks;
    double seconds[2] = {0, 0};
    int status = measure(backend, network, NULL, options, &seconds[0], err);
    if (status || network.bottleneck == 0)
        return status;
    SCOPED(denominator_free) struct denominator d = {0};
    make_denominator(&d, network.outputs, options->states, &(struct rng){3});
    if (measure(backend, network, &d, options, &seconds[1], err))
        return -1;
    terminal_print(stdout,
                   "  LF-MMI, with %d states and %d arcs, has %.0f%% of cross-entropy's speed\n",
                   d.graph.state_count, d.graph.arc_count, 100 * seconds[0] / seconds[1]);
    return 0;
}

static int parse(int argc, char **argv, struct bench_options *options, struct error *err)
{
    if (parse_options(argc, argv, err, OPTION("net", .text = &options->net),
                      GPU_OPTION(&options->gpu), OPTION("adam", .flag = &options->uses_adam),
                      NUMBER_OPTION("steps", &options->steps, 1, 2000),
                      NUMBER_OPTION("soak", &options->soak, 1, INT32_MAX),
                      NUMBER_OPTION("inputs", &options->inputs, 1, 1024),
                      NUMBER_OPTION("chunks", &options->chunks, 2, 1024),
                      NUMBER_OPTION("states", &options->states, 2, 1000000),
                      NUMBER_OPTION("outputs", &options->outputs, 2, NNET_DIM_MAX)) ||
        expect_operands(argc, argv, 1, "train or jobs", err))
        return -1;
    for (size_t i = 0; i < COUNT_OF(NETWORKS); i++) {
        if (!options->net || strcmp(options->net, NETWORKS[i].name) == 0)
            return 0;
    }
    return fail(err, FAULT_INPUT, "--net is '%s'; make it tdnn-1024, tdnn-256 or tdnnf-768",
                options->net);
}

int bench_train(int argc, char **argv, struct error *err)
{
    struct bench_options options = {.states = DENOMINATOR_STATES};
    struct gpu_choice gpus = {0};
    bool failed = parse(argc, argv, &options, err) || gpu_choose(options.gpu, &gpus, err);
    int32_t gpu =
        json_array_size(gpus.gpus) ? json_get_int(json_array_get(gpus.gpus, 0), "ordinal") : -1;
    json_decref(gpus.gpus);
    if (failed)
        return -1;
    vector_prepare_process();
    struct backend *backend = gpu >= 0 ? backend_open_cuda(gpu, err) : backend_open_cpu();
    if (!backend)
        return -1;
    terminal_print(stdout, "Back end: %s, on %s.\n", gpus.description, backend->device);
    options.steps = options.steps ? options.steps : gpu >= 0 ? GPU_STEPS : CPU_STEPS;
    int status = 0;
    for (size_t i = 0; i < COUNT_OF(NETWORKS) && status == 0; i++) {
        if (!options.net || strcmp(options.net, NETWORKS[i].name) == 0)
            status = measure_network(backend, NETWORKS[i], &options, err);
    }
    backend_close(backend);
    return status;
}
