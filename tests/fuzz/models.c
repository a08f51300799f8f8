/* Kaldi's and MFA's models. An input's first byte picks a file of a sound model, and the rest takes
 * its place. Whatever is accepted must be a model that can be stored and read again. */
#include "base/artifact.h"
#include "base/files/file.h"
#include "exchange/model_file.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/kaldi_models.h"
#include "tests/support/testing.h"

struct target {
    const char *model, *file;
};

static VECTOR(struct target) targets;

static void add_target(const char *model, const char *name)
{
    vector_push(&targets, (struct target){model, arena_printf(&test_arena, "%s%s", model, name)});
}

static void write_seed(const char *folder, size_t index)
{
    SCOPED(buffer_free) struct buffer file = {0};
    SCOPED(buffer_free) struct buffer seed = {0};
    assert_ok(file_read(targets.items[index].file, 1 << 20, &file, &test_error));
    *buffer_extend(&seed, 1) = (char)index;
    buffer_add(&seed, file.data, file.size);
    write_bytes(arena_printf(&test_arena, "%sseed%zu", folder, index), seed.data, seed.size);
}

/* The first argument is an input, or their folder with a closing slash, which gets a first few. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    static const char *const FILES[] = {"/final.mdl", "/tree", "/phones.txt", "/mfcc.conf"};
    for (size_t i = 0; i < 2 * COUNT_OF(FILES); i++)
        add_target(kaldi_model_copy(i % 2 ? "sat" : "mono"), FILES[i / 2]);
    add_target(kaldi_model_copy("sat"), "/final.alimdl");
    add_target(kaldi_model_copy("sat"), "/final.mat");
    add_target(kaldi_model_copy("sat"), "/splice_opts");
    add_target(kaldi_model_as_mfa("meta.json", MFA_3_META), "/meta.json");
    const char *old = kaldi_model_as_mfa("meta.yaml", MFA_1_META);
    require(remove(arena_printf(&test_arena, "%s/phones.txt", old)) == 0);
    add_target(old, "/meta.yaml");
    add_target(zip_folder(kaldi_model_copy("mono"), "mono/"), "");
    require(*argc > 1);
    const char *seeds = (*argv)[1];
    for (size_t i = 0; seeds[strlen(seeds) - 1] == '/' && i < targets.count; i++)
        write_seed(seeds, i);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    const struct target *target = &targets.items[data[0] % targets.count];
    assert_ok(file_write(target->file, data + 1, size - 1, NOT_DURABLE, &test_error));
    SCOPED(model_free) struct model model = {0};
    if (model_read_file(target->model, &model, &test_error))
        return 0;
    struct artifact_format format = {"model", MODEL_VERSION};
    SCOPED(buffer_free) struct buffer stored = artifact_begin(&format);
    SCOPED(model_free) struct model again = {0};
    struct reader in;
    model_write(&model, &stored);
    artifact_seal(&stored);
    assert_ok(artifact_open(&stored, &format, "the model", &in, &test_error));
    model_read(&again, &in);
    require(!in.failed);
    return 0;
}
