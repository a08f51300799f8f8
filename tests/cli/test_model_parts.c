/* A model is independent parts, and is stored and used as such. */
#include "exchange/model_file.h"
#include "schemas/formats.h"
#include "tests/support/languages.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

static const char *store(const struct model *model, const char *name)
{
    struct buffer file = artifact_begin(&FORMATS[FORMAT_MODEL].header);
    model_write(model, &file);
    artifact_seal(&file);
    FILE *out = fopen(scratch("%s", name), "wb");
    require(out && fwrite(file.data, 1, file.size, out) == file.size && fclose(out) == 0);
    buffer_free(&file);
    return scratch("%s", name);
}

static void a_model_with_no_gmm_aligns(void **state)
{
    struct speech speech = speech_make("main", 2, 12, 1);
    const char *trained = scratch("trained");
    drover_exits(0, "run", small_recipe(&speech), "--out", trained, "--gpu", "no", "--set",
                 "sat.iterations=0", "--set", "final_model=nnet");
    struct model model = {0};
    assert_ok(model_read_file(output_file(trained, "model.drover"), &model, &test_error));
    gmm_free(&model.gmm);
    const char *path = store(&model, "network.drover");
    model.is_adapted = true;
    const char *impossible = store(&model, "adapted.drover");
    model_free(&model);

    const char *out = scratch("short");
    drover_exits(0, "align", speech.corpus, speech.lexicon, out, "--model", path, "--gpu", "no");
    assert_string_equal(read_text(output_file(out, "phones.ctm")),
                        read_text(output_file(trained, "phones.ctm")));
    struct speech lecture = speech_make_long("lecture", 30, 0, 3);
    out = scratch("long");
    drover_exits(0, "align", lecture.corpus, lecture.lexicon, out, "--model", path, "--gpu", "no");
    require(query_number(out, "SELECT json_extract(result, '$.facts.long_utterances') FROM jobs "
                              "WHERE kind = 'check'") == 1);
    assert_near(speech_boundary_error(&lecture, output_file(out, "words.ctm")), 0, 0.02);

    assert_contains(drover_exits(2, "align", speech.corpus, speech.lexicon, scratch("gmm"),
                                 "--model", path, "--gpu", "no", "--set", "final_model=gmm"),
                    "holds no GMM");
    require(model_read_file(impossible, &model, &test_error));
    model_free(&model);
}

static void any_topology_and_front_end_are_stored(void **state)
{
    struct language language;
    language_make(&language, 3, 2, 1);
    language_vary_topologies(&language, 1);
    const struct hmm *hmm = &language.hmm;
    float projection[4 * 5 * 2 * 13] = {1, 2, [519] = 3};
    struct layer_spec layers[] = {{.dim = 8, .taps = 1},
                                  {.dim = hmm->pdf_count, .taps = 1, .kind = LAYER_OUTPUT}};
    struct model model = {{16000, 10, 25, 13, 23, 40, .low_hz = 20},
                          {1, 2, 4, projection, false, true, NULL},
                          *hmm,
                          .nnet = nnet_new(4, layers, 2, 0, 1),
                          .scorer = SCORER_NNET};
    struct model read = {0};
    assert_ok(model_read_file(store(&model, "parts.drover"), &read, &test_error));
    const struct frontend *f = &read.frontend;
    require(f->delta_order == 1 && f->splice_context == 2 && f->dim == 4 && !f->nnet_takes_fbank &&
            f->nnet_takes_features && !model_has_gmm(&read));
    assert_memory_equal(f->projection, projection, sizeof projection);
    size_t transitions = (size_t)hmm->first_transition[LANGUAGE_PHONES];
    assert_int_equal(read.hmm.first_transition[LANGUAGE_PHONES], transitions);
    assert_memory_equal(read.hmm.transitions, hmm->transitions,
                        transitions * sizeof *hmm->transitions);
    model_free(&read);
    nnet_free(model.nnet);
    language_free(&language);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_model_with_no_gmm_aligns),
                                       cmocka_unit_test(any_topology_and_front_end_are_stored)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
