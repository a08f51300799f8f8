/* The real plan and core train on a simulated corpus, with 64 GPUs and 512 cores. The jobs are
 * fakes that take no time, and whose artifacts have the sizes that LibriSpeech gives. DROVER_HOURS
 * sets the corpus's length.
 *
 * No store is kept: a digest holds its artifact's bytes and seconds. The process's memory is
 * therefore the coordinator's, and the leases under way. */
#include "coordinator/core/coordinator.h"
#include "schemas/job_kinds.h"
#include "schemas/recipe/recipe.h"
#include "schemas/wire/wire.h"
#include "tests/support/fake_jobs.h"
#include "tests/support/testing.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#define JOB_BYTES_MAX 4e9
#define COORDINATOR_BYTES_MAX 2e9
#define UTTERANCE_SECONDS 12.5
#define SHARD_SECONDS 900.0
#define TABLE_PART_SECONDS (1000 * 3600.0)
#define CHAPTER_SECONDS 600.0
#define TALLY_SHARE 0.15 /* of the scores, if a quarter of the words are wrong in new ways */
#define FOLDER_BYTES 200.0
#define GAUSSIAN_BYTES (81 * sizeof(float))

/* The features of so many hours are more than one job may read. */
enum { HOURS = 200, HOSTS = 8, GPUS = 8, CORES = 64, PARTS_MAX = 1024, PART_UTTERANCES = 1000 };
/* So many have tables in parts. Long shards keep their jobs few. */
enum { LONG_HOURS = 2500, LONG_SHARD_SECONDS = 7200 };
enum { SURVEY_JOBS = 256 };
enum { SECONDS_AT = 14, BYTES_AT = 22 }; /* in a digest */

static const double BYTES_A_SECOND[FORMAT_COUNT] = {
    [FORMAT_LISTING] = 35,
    [FORMAT_SUMMARY] = 1,
    [FORMAT_RECORDINGS] = 34,
    [FORMAT_TRANSCRIPTS] = 58,
    [FORMAT_GRAPHS] = 1200,
    [FORMAT_FEATURES] = 21900,
    [FORMAT_SPEAKER_SUMS] = 20,
    [FORMAT_SPEAKERS] = 10,
    [FORMAT_SEEDS] = 12,
    [FORMAT_SUSPECTS] = 1,
    [FORMAT_ALIGNMENTS] = 730,
    [FORMAT_ADAPTATION] = 92,
    [FORMAT_EGS] = 11400,
    [FORMAT_WORD_TIMES] = 170,
    [FORMAT_PHONE_TIMES] = 600,
    [FORMAT_TABLES] = 60, /* with Kaldi's */
    [FORMAT_SCORES] = 90,
    [FORMAT_UTTERANCE_ROWS] = 15,
    [FORMAT_WORD_ROWS] = 190,
    [FORMAT_PHONE_ROWS] = 720,
    [FORMAT_FOLDERS] = FOLDER_BYTES / CHAPTER_SECONDS,
    [FORMAT_SURVEY] = FOLDER_BYTES / CHAPTER_SECONDS,
    [FORMAT_COUNTS] = 65};

struct world {
    double seconds, shard_seconds, gaussians, states, weights;
    bool has_nccl;
    struct coordinator *core;
    int64_t now_ms, jobs, counts[JOB_KIND_COUNT];
    double most_read[JOB_KIND_COUNT], longest_message;
    double most_tables_read, most_scores_read; /* by one job, in seconds of speech */
};

/* SQLite's own calls end here. */
__attribute__((visibility("default"))) int fdatasync(int fildes)
{
    return 0;
}

__attribute__((visibility("default"))) int fsync(int fd)
{
    return 0;
}

static double add_up(const json_t *digests, int at, int chars)
{
    double sum = 0;
    for (size_t i = 0; i < json_array_size(digests); i++) {
        char number[DIGEST_HEX_CHARS] = "";
        memcpy(number, json_string_value(json_array_get(digests, i)) + at, (size_t)chars);
        sum += (double)strtoll(number, NULL, 16);
    }
    return sum;
}

static double seconds_in(const json_t *spec, enum format format)
{
    return add_up(json_object_get(json_object_get(spec, "inputs"), format_name(format)), SECONDS_AT,
                  BYTES_AT - SECONDS_AT);
}

static bool begins_corpus(enum job_kind kind)
{
    return kind == JOB_CHECK || kind == JOB_TEST_CHECK;
}

static double seconds_made(const struct world *w, enum job_kind kind, const json_t *spec)
{
    const json_t *params = json_object_get(spec, "params");
    double seconds =
        fmax(fmax(seconds_in(spec, FORMAT_TRANSCRIPTS), seconds_in(spec, FORMAT_LISTING)),
             fmax(seconds_in(spec, FORMAT_RECORDINGS), seconds_in(spec, FORMAT_COUNTS)));
    if (kind == JOB_SUBSET)
        return seconds * json_get_real(params, "share") / json_get_real(params, "parts");
    if (kind == JOB_SCORE_PART)
        return TALLY_SHARE * seconds_in(spec, FORMAT_SCORES);
    if (kind == JOB_SURVEY || kind == JOB_LIST)
        return seconds_in(spec, FORMAT_FOLDERS);
    return begins_corpus(kind) || kind == JOB_SURVEY_JOIN ? w->seconds : seconds;
}

static void note_model(struct world *w, enum job_kind kind, const json_t *params)
{
    if (kind == JOB_TRI_START)
        w->states = json_get_real(params, "states");
    if (kind == JOB_GMM_UPDATE)
        w->gaussians = MAX(json_get_real(params, "gaussians"), w->states);
    if (kind != JOB_NNET_START)
        return;
    double inputs = 80;
    const json_t *layers = json_object_get(params, "layers");
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *layer = json_array_get(layers, i);
        double taps = (double)json_array_size(json_object_get(layer, "offsets"));
        w->weights += inputs * taps * json_get_real(layer, "dim");
        inputs = json_get_real(layer, "dim");
    }
    w->weights += inputs * w->states;
}

/* Where a size depends on more than is simulated, it is the most that it could be. */
static double bytes_of(const struct world *w, enum format format, double seconds)
{
    enum { WORD_BYTES = 60, PART_WORDS = 12000, WORDS = 200000, TRIPHONE_STATES = 150000 };
    switch (format) {
    case FORMAT_SUMMARY:
        return PART_WORDS * WORD_BYTES + seconds;
    case FORMAT_TRAITS:
        return 1e5 + seconds;
    case FORMAT_VOCABULARY:
        return WORDS * WORD_BYTES;
    case FORMAT_LANG:
        return 4 * WORDS * WORD_BYTES;
    case FORMAT_MODEL:
        return 2 * w->gaussians * GAUSSIAN_BYTES + 4 * w->weights;
    case FORMAT_STATISTICS:
        return 4 * w->gaussians * GAUSSIAN_BYTES;
    case FORMAT_CONTEXTS:
        return 4.0 * TRIPHONE_STATES * GAUSSIAN_BYTES;
    case FORMAT_HELD_OUT:
        return 200 * BYTES_A_SECOND[FORMAT_EGS];
    case FORMAT_CHECKPOINT:
        return 8 * w->weights;
    case FORMAT_OPTIMIZER:
    case FORMAT_SNAPSHOTS:
        return 4 * w->weights;
    case FORMAT_REPLICAS:
        return 2 * w->weights;
    default:
        return BYTES_A_SECOND[format] * seconds;
    }
}

/* Each utterance has a recording and a transcript. */
static int32_t file_parts(const struct world *w)
{
    return (int32_t)ceil(2 * w->seconds / UTTERANCE_SECONDS / JOB_FILES);
}

static size_t count_of_outputs(const struct world *w, enum job_kind kind, const json_t *spec,
                               enum format format, size_t usual)
{
    double seconds = seconds_made(w, kind, spec);
    double part_seconds = MAX(PART_UTTERANCES * UTTERANCE_SECONDS, w->seconds / PARTS_MAX);
    if (begins_corpus(kind))
        return format == FORMAT_FOLDERS || (usual && format == FORMAT_GRAMMAR);
    if (kind == JOB_SURVEY_JOIN && format == FORMAT_FOLDERS)
        return json_get_int(spec, "iteration") < FAKE_SURVEY_ROUNDS ? SURVEY_JOBS
                                                                    : (size_t)file_parts(w);
    if (kind == JOB_LIST)
        return usual * (size_t)ceil(seconds / part_seconds);
    if (kind == JOB_CHECK_PART || (kind == JOB_TEST_PART && format == FORMAT_SUMMARY))
        return usual > 0;
    bool cuts = kind == JOB_SHARDS || kind == JOB_TEST_PART;
    return cuts && usual ? (size_t)lround(seconds / w->shard_seconds) : usual;
}

static void state_facts(const struct world *w, enum job_kind kind, const json_t *spec,
                        json_t *facts)
{
    const json_t *params = json_object_get(spec, "params");
    double frames = 100 * seconds_made(w, kind, spec);
    if (begins_corpus(kind)) {
        facts_state(facts, in_parts, true);
        facts_state(facts, seconds, w->seconds);
        facts_state(facts, survey_rounds, 1);
    }
    if (kind == JOB_SURVEY_JOIN)
        facts_state(facts, file_parts, file_parts(w));
    if (kind == JOB_SUBSET) {
        facts_state(facts, corpus_frames, frames / json_get_real(params, "share"));
        facts_state(facts, subset_frames, frames);
    }
    if (kind == JOB_GMM_SEED)
        facts_state(facts, training_frames, frames);
    if (kind == JOB_GMM_UPDATE)
        facts_state(facts, adapted, json_get_bool(params, "adapted"));
}

static json_t *run_job(struct world *w, const json_t *spec)
{
    enum job_kind kind = JOB_EMPTY;
    require(job_kind_from_name(json_get_text(spec, "kind"), &kind));
    note_model(w, kind, json_object_get(spec, "params"));
    json_t *outcome = fake_job_run(spec, NULL);
    json_t *outputs = json_object_get(json_object_get(outcome, "result"), "outputs");
    state_facts(w, kind, spec, json_object_get(json_object_get(outcome, "result"), "facts"));
    double seconds = seconds_made(w, kind, spec);
    double read = 0;
    w->jobs++;
    w->counts[kind]++;
    for (enum format format = 0; format < FORMAT_COUNT; format++) {
        const char *name = format_name(format);
        read += add_up(json_object_get(json_object_get(spec, "inputs"), name), BYTES_AT,
                       DIGEST_HEX_CHARS - BYTES_AT);
        size_t count = count_of_outputs(w, kind, spec, format,
                                        json_array_size(json_object_get(outputs, name)));
        json_object_del(outputs, name);
        for (size_t i = 0; i < count; i++) {
            double share = seconds / (double)count;
            json_array_append_new(json_array_at(outputs, name),
                                  json_sprintf("%08" PRIx64 "%02x%04zx%08llx%010llx", w->jobs,
                                               format, i, llround(share),
                                               llround(bytes_of(w, format, share))));
        }
    }
    w->most_read[kind] = MAX(w->most_read[kind], read);
    w->most_tables_read = fmax(w->most_tables_read, seconds_in(spec, FORMAT_TABLES));
    w->most_scores_read = fmax(w->most_scores_read, seconds_in(spec, FORMAT_SCORES));
    return outcome;
}

static void send_reports(struct world *w)
{
    json_t *report = wire_message("report");
    json_set_text(report, "kinds", job_kinds_digest().hex);
    json_set_int(report, "megabytes", 512000);
    json_object_set_new(report, "has_nccl_network", json_boolean(w->has_nccl));
    for (int i = 0; i < CORES + GPUS; i++)
        json_array_append_new(
            json_array_at(report, "slots"),
            json_pack("{s:s,s:i}", "gpu", i < CORES ? "" : "G", "megabytes", 80000));
    for (int host = 0; host < HOSTS; host++)
        coordinator_receive(w->core, (char[]){(char)('a' + host), '\0'}, ROLE_WORKER, report);
    json_decref(report);
}

/* Takes over the last round's messages, and returns this one's. */
static json_t *run_round(struct world *w, json_t *messages)
{
    coordinator_begin(w->core, w->now_ms += 10);
    for (size_t i = 0; i < json_array_size(messages); i++) {
        const json_t *lease = json_array_get(json_array_get(messages, i), 1);
        if (!wire_is(lease, "lease"))
            continue;
        json_t *result = wire_message("result");
        json_object_update_new(result, run_job(w, json_object_get(lease, "spec")));
        json_set_text(result, "realm", coordinator_database_id(w->core));
        json_set_int(result, "token", json_get_i64(lease, "token"));
        if (!json_get_int(json_object_get(lease, "spec"), "shard"))
            w->longest_message = fmax(w->longest_message, (double)json_dumpb(lease, NULL, 0, 0));
        coordinator_receive(w->core,
                            json_string_value(json_array_get(json_array_get(messages, i), 0)),
                            ROLE_WORKER, result);
        json_decref(result);
    }
    json_decref(messages);
    if (w->now_ms % HEARTBEAT_MS == 10)
        send_reports(w);
    struct effects effects;
    assert_ok(coordinator_commit(w->core, &effects, &test_error));
    return json_copy(effects.messages);
}

/* Takes over the recipe. */
static void simulate(struct world *w, json_t *recipe)
{
    const char *path = scratch("%d.db", w->has_nccl);
    w->core = coordinator_open(
        &(struct coordinator_settings){.database = path, .store = "/store", .is_service = true}, 0,
        &test_error);
    assert_ok(w->core == NULL);
    json_t *request = wire_message("submit");
    json_set_text(request, "out", "/out");
    json_object_set_new(request, "recipe", recipe);
    coordinator_begin(w->core, 0);
    assert_ok(coordinator_request(w->core, request, &test_error) < 0);
    assert_ok(coordinator_commit(w->core, &(struct effects){0}, &test_error));
    json_decref(request);
    struct database *db = coordinator_database(w->core);
    json_t *messages = NULL;
    while (sql_run(db, "SELECT state = 'running' FROM runs"))
        messages = run_round(w, messages);
    json_decref(messages);
    json_t *run = sql_row(db, "SELECT state, error FROM runs");
    if (strcmp(json_get_text(run, "state"), "done") != 0)
        fail_test("%s", json_get_text(run, "error"));
    json_decref(run);
    require(sql_run(db, "SELECT count(*) FROM failures") == 0);
    coordinator_close(w->core, w->now_ms);
    unlink(path);
}

static void expect_to_fit(const struct world *w)
{
    bool asked = getenv("DROVER_HOURS");
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    print_message(
        "Simulated: %.0f hours on %d GPUs %s NCCL, in %lld jobs. The coordinator's peak is "
        "%.2f GB, and its longest lease %.2f MB.\n",
        w->seconds / 3600, HOSTS * GPUS, w->has_nccl ? "with" : "without", (long long)w->jobs,
        (double)usage.ru_maxrss * 1024 / 1e9, w->longest_message / 1e6);
    double most = 0;
    for (enum job_kind kind = 0; kind < JOB_KIND_COUNT; kind++)
        most = MAX(most, w->most_read[kind]);
    for (enum job_kind kind = 0; kind < JOB_KIND_COUNT; kind++) {
        bool touches_files = JOB_KINDS[kind].placement & (JOB_READS_INPUTS | JOB_WRITES_OUTPUTS);
        if (w->most_read[kind] > MIN(most, JOB_BYTES_MAX) / 4 ||
            (asked && touches_files && w->counts[kind]))
            print_message("  %-15s %6lld jobs, each reading up to %.3f GB\n", JOB_KINDS[kind].name,
                          (long long)w->counts[kind], w->most_read[kind] / 1e9);
    }
    require(most <= JOB_BYTES_MAX && (double)usage.ru_maxrss * 1024 <= COORDINATOR_BYTES_MAX);
}

static double seconds_asked(double usual_hours)
{
    const char *asked = getenv("DROVER_HOURS");
    return 3600 * (asked ? strtod(asked, NULL) : usual_hours);
}

static void expect_to_scale(bool has_nccl)
{
    struct world w = {
        .seconds = seconds_asked(HOURS), .shard_seconds = SHARD_SECONDS, .has_nccl = has_nccl};
    simulate(&w, json_pack("{s:s,s:s}", "corpus", "/c", "lexicon", "/l"));
    expect_to_fit(&w);
    require(w.most_read[JOB_NNET_TRAIN] > 0);
    const enum job_kind in_parts[] = {JOB_LIST, JOB_RESERVE_DEAL, JOB_RESERVE_INSPECT, JOB_PRUNE};
    for (size_t i = 0; i < COUNT_OF(in_parts) && file_parts(&w) > 1; i++)
        assert_int_equal(w.counts[in_parts[i]], file_parts(&w));
}

static void a_large_run_fits_with_nccl(void **state)
{
    expect_to_scale(true);
}

static void a_large_run_fits_without_nccl(void **state)
{
    expect_to_scale(false);
}

/* A saved model aligns the corpus for Kaldi, and decodes a test set that is as long. */
static void a_long_export_and_test_set_are_written_in_parts(void **state)
{
    struct world w = {.seconds = seconds_asked(LONG_HOURS),
                      .shard_seconds = getenv("DROVER_HOURS") ? SHARD_SECONDS : LONG_SHARD_SECONDS};
    simulate(&w, json_pack("{s:s,s:s,s:s,s:s,s:s,s:s}", "corpus", "/c", "lexicon", "/l", "model",
                           "/m", "export.kaldi", "binary", "test.corpus", "/t", "test.lm", "/g"));
    expect_to_fit(&w);
    double part_seconds = TABLE_PART_SECONDS + 2 * w.shard_seconds;
    require(w.most_tables_read > 0 && w.most_tables_read <= part_seconds);
    require(w.most_scores_read > 0 &&
            w.most_scores_read <= MAX(part_seconds, 1.01 * TALLY_SHARE * w.seconds));
    assert_int_equal(w.counts[JOB_PRUNE], file_parts(&w) > 1 ? 2 * file_parts(&w) : 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_run_fits_with_nccl),
        cmocka_unit_test(a_large_run_fits_without_nccl),
        cmocka_unit_test(a_long_export_and_test_set_are_written_in_parts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
