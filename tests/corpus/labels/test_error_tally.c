#include "corpus/labels/error_tally.h"
#include "tests/support/testing.h"

static void tallies_add_up_by_speaker_and_confusion(void **state)
{
    SCOPED(error_tally_free) struct error_tally shard = {0};
    error_tally_add(&shard, "ann", (const char *[]){"The", "cat", "sat", "down"}, 4,
                    (const char *[]){"a", "CAT", "sat"}, 3);
    error_tally_add(&shard, "bo", (const char *[]){"the"}, 1, (const char *[]){"A"}, 1);
    error_tally_add(&shard, "mute", NULL, 0, (const char *[]){"uh"}, 1);
    SCOPED(buffer_free) struct buffer stored = {0};
    error_tally_write(&shard, &stored);
    SCOPED(error_tally_free) struct error_tally sum = {0};
    for (int i = 0; i < 2; i++) {
        struct reader in = reader_of(&stored);
        error_tally_add_stored(&sum, &in);
        require(!in.failed);
    }
    require(sum.total.words == 10 && word_errors_sum(&sum.total) == 8);

    SCOPED(buffer_free) struct buffer text = {0};
    json_auto_t *speakers = error_tally_speakers(&sum, 2, &text);
    json_auto_t *confusions = error_tally_confusions(&sum, 1, &text);
    assert_string_equal(
        text.data, "speaker\tutterances\twords\terrors\tsubstitutions\tdeletions\tinsertions\twer\n"
                   "bo\t2\t2\t2\t2\t0\t0\t100.00\n"
                   "ann\t2\t8\t4\t2\t2\t0\t50.00\n"
                   "mute\t2\t0\t2\t0\t0\t2\t\n"
                   "count\tkind\treference\thypothesis\n"
                   "4\tsubstitution\tthe\ta\n"
                   "2\tinsertion\t\tuh\n"
                   "2\tdeletion\tdown\t\n");
    require(json_array_size(speakers) == 2 && json_array_size(confusions) == 1);
    assert_string_equal(json_get_text(json_array_get(speakers, 1), "speaker"), "ann");
    assert_string_equal(json_get_text(json_array_get(confusions, 0), "hypothesis"), "a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tallies_add_up_by_speaker_and_confusion)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
