/* Times the trainer that nnet-train jobs use, on random egs in host memory. */
#include <string.h>

#include "base/clock.h"
#include "cli/bench.h"
#include "cli/gpu_choice.h"
#include "cli/terminal.h"
#include "compute/cpu/vector.h"
#include "nnet/trainer.h"

enum { INPUTS = 40, REPEATS = 5, GPU_STEPS = 100, CPU_STEPS = 2 };

static const struct network {
    const char *name;
    int32_t hidden, outputs, chunks, frames;
} NETWORKS[] = {{"tdnn-1024", 1024, 4096, 128, 150}, {"tdnn-256", 256, 512, 32, 50}};

static struct nnet *make_network(const struct network *network)
{
    int32_t dim = network->hidden;
    const struct layer_spec layers[] = {{dim, 5, {-2, -1, 0, 1, 2}}, {dim, 3, {-1, 0, 1}},
                                        {dim, 3, {-1, 0, 1}},        {dim, 3, {-3, 0, 3}},
                                        {dim, 3, {-3, 0, 3}},        {dim, 3, {-3, 0, 3}}};
    return nnet_new(INPUTS, layers, COUNT_OF(layers), network->outputs, 1);
}

static struct egs make_egs(const struct network *network, const struct nnet *net, int32_t steps,
                           struct arena *arena)
{
    struct egs egs = {.shape = {INPUTS, net->left, net->right, network->frames, net->classes},
                      .count = steps * network->chunks};
    size_t values = (size_t)egs.count * egs_chunk_values(&egs.shape);
    size_t frames = (size_t)egs.count * (size_t)network->frames;
    int16_t *input = arena_new(arena, int16_t, values);
    int32_t *labels = arena_new(arena, int32_t, frames);
    struct rng rng = {1};
    int32_t limit = (int32_t)(sqrt(3.0) * INPUT_SCALE); /* for unit variance */
    for (size_t i = 0; i < values; i++)
        input[i] = (int16_t)(rng_below(&rng, 2 * limit) - limit);
    for (size_t i = 0; i < frames; i++)
        labels[i] = rng_below(&rng, net->classes);
    egs.input = input;
    egs.labels = labels;
    return egs;
}

static double step_operations(const struct network *network, const struct nnet *net)
{
    double operations = 0;
    int32_t frames = net->left + network->frames + net->right;
    for (int32_t i = 0; i < net->layer_count; i++) {
        const struct nnet_layer *layer = &net->layers[i];
        frames -= layer_span(&layer->spec);
        operations += (i == 0 ? 4.0 : 6.0) * frames * network->chunks *
                      (double)(layer->bias_at - layer->weights_at);
    }
    return operations;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static int measure(struct backend *backend, const struct network *network, int32_t steps,
                   struct error *err)
{
    struct arena arena = {0};
    struct checkpoint *checkpoint = checkpoint_new(make_network(network), OPTIMIZER_SGD);
    struct egs egs = make_egs(network, checkpoint->net, steps, &arena);
    struct trainer *trainer =
        trainer_new(backend, checkpoint, network->chunks, network->frames, err);
    struct rng rng = {2};
    double seconds[1 + REPEATS]; /* the first warms up */
    struct objective_totals totals = {0};
    int status = trainer ? 0 : -1;
    for (size_t i = 0; i < COUNT_OF(seconds) && status == 0; i++) {
        double start = clock_seconds(CLOCK_MONOTONIC);
        totals = (struct objective_totals){0};
        status = trainer_train(trainer, &egs, (struct rates){1e-3, 1e-3}, &rng, &totals, err);
        seconds[i] = (clock_seconds(CLOCK_MONOTONIC) - start) / steps;
    }
    if (status == 0) {
        qsort(seconds + 1, REPEATS, sizeof *seconds, compare_doubles);
        double median = seconds[1 + REPEATS / 2];
        terminal_print(stdout,
                       "%-10s %-5s %9.3f ms/step %10.0f frames/s %8.2f TFLOP/s  objective %.3f\n",
                       network->name, backend->ops->name, median * 1e3,
                       network->chunks * network->frames / median,
                       step_operations(network, checkpoint->net) / median / 1e12,
                       totals.log_probability / totals.frames);
    }
    trainer_free(trainer);
    checkpoint_free(checkpoint);
    arena_free(&arena);
    return status;
}

struct bench_options {
    const char *net; /* NULL for all */
    struct gpu_option gpu;
    int32_t steps;
};

static int parse(int argc, char **argv, struct bench_options *options, struct error *err)
{
    static const struct option known[] = {{"net", required_argument, NULL, 'n'},
                                          {"gpu", required_argument, NULL, 'g'},
                                          {"steps", required_argument, NULL, 's'},
                                          {NULL, 0, NULL, 0}};
    for (int option = 0; option != -1;) {
        option = next_option(argc, argv, known, err);
        if (option == 'n')
            options->net = optarg;
        else if (option == '?' || (option == 'g' && gpu_option_parse(optarg, &options->gpu, err)) ||
                 (option == 's' &&
                  parse_whole_number("--steps", optarg, 1, 2000, &options->steps, err)))
            return -1;
    }
    if (expect_operands(argc, argv, 1, "train or jobs", err))
        return -1;
    for (size_t i = 0; i < COUNT_OF(NETWORKS); i++) {
        if (!options->net || strcmp(options->net, NETWORKS[i].name) == 0)
            return 0;
    }
    return fail(err, FAULT_INPUT, "--net is '%s'; make it tdnn-1024 or tdnn-256", options->net);
}

enum exit_status bench_train(int argc, char **argv)
{
    struct bench_options options = {0};
    struct gpu_choice gpus = {0};
    struct error err;
    bool failed = parse(argc, argv, &options, &err) || gpu_choose(options.gpu, &gpus, &err);
    int32_t gpu =
        json_array_size(gpus.gpus) ? json_get_int(json_array_get(gpus.gpus, 0), "ordinal") : -1;
    json_decref(gpus.gpus);
    if (failed)
        return report_error(&err);
    vector_prepare_process();
    struct backend *backend = gpu >= 0 ? backend_open_cuda(gpu, &err) : backend_open_cpu();
    if (!backend)
        return report_error(&err);
    terminal_print(stdout, "Back end: %s, on %s.\n", gpus.description, backend->device);
    int32_t steps = options.steps ? options.steps : gpu >= 0 ? GPU_STEPS : CPU_STEPS;
    int status = 0;
    for (size_t i = 0; i < COUNT_OF(NETWORKS) && status == 0; i++) {
        if (!options.net || strcmp(options.net, NETWORKS[i].name) == 0)
            status = measure(backend, &NETWORKS[i], steps, &err);
    }
    backend_close(backend);
    return status ? report_error(&err) : STATUS_DONE;
}
