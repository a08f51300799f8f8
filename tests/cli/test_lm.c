/* drover lm, whose files are scored here by the ARPA format's own rule. */
#include "base/files/file.h"
#include "base/random.h"
#include "tests/support/program.h"
#include "tests/support/testing.h"

#include <unistd.h>
#include <zlib.h>

/* The n-gram's log probability and back-off weight, if it is listed. */
static bool look_up(const char *arpa, const char *ngram, double *probability, double *backoff)
{
    const char *at = strstr(arpa, arena_printf(&test_arena, "\t%s\t", ngram));
    *backoff = at ? strtod(at + strlen(ngram) + 2, NULL) : 0;
    at = at ? at : strstr(arpa, arena_printf(&test_arena, "\t%s\n", ngram));
    while (at && at[-1] != '\n')
        at--;
    *probability = at ? strtod(at, NULL) : NAN;
    return at != NULL;
}

static double log_probability(const char *arpa, const char *ngram)
{
    double probability = 0;
    double backoff = 0;
    if (look_up(arpa, ngram, &probability, &backoff))
        return probability;
    require(strchr(ngram, ' '));
    look_up(arpa, arena_strndup(&test_arena, ngram, (size_t)(strrchr(ngram, ' ') - ngram)),
            &probability, &backoff);
    return backoff + log_probability(arpa, strchr(ngram, ' ') + 1);
}

static const char *estimate(const char *text, const char *option)
{
    drover_exits(0, "lm", write_text(scratch("text"), text), scratch("lm.arpa"), option);
    return read_text(scratch("lm.arpa"));
}

static void the_file_is_a_distribution_with_the_perplexity_shown(void **state)
{
    const char *text = write_text(scratch("text"), "a b c\na b c\na b a\nb c\nc c b a\na b c a\n");
    const char *report = drover_exits(0, "lm", text, scratch("lm.arpa"), "--prune", "0,0,1",
                                      "--held-out", write_text(scratch("held"), "a b a new c\n"));
    const char *arpa = read_text(scratch("lm.arpa"));
    assert_contains(arpa, "ngram 1=6\nngram 2=11\nngram 3=4\n\n");
    const char *histories[] = {"<s>", "<s> a", "a b", "c c", "<unk> b", "c a"};
    const char *words[] = {"a", "b", "c", "<unk>", "</s>"};
    for (size_t i = 0; i < COUNT_OF(histories); i++) {
        double sum = 0;
        for (size_t j = 0; j < COUNT_OF(words); j++)
            sum += pow(10, log_probability(
                               arpa, arena_printf(&test_arena, "%s %s", histories[i], words[j])));
        assert_near(sum, 1, 1e-5);
    }
    const char *known[] = {"<s> a", "<s> a b", "a b a", "a <unk> c", "<unk> c </s>"};
    double sum = 0;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        sum += log_probability(arpa, known[i]);
    assert_contains(report, arena_printf(&test_arena, ": %.3f, or %.3f with the 1 of its 5 words",
                                         pow(10, -sum / 5),
                                         pow(10, -(sum + log_probability(arpa, "b a <unk>")) / 6)));
}

static void words_are_those_of_a_transcript(void **state)
{
    const char *plain = estimate("the cat's hat\nthe well-known cat\nthe hat\n", "--order=2");
    assert_string_equal(estimate("\xef\xbb\xbf<s> The cat's [door slams] hat. </s>\r\n\r\n"
                                 "\"the well-known cat\"\rthe,hat",
                                 "--order=2"),
                        plain);
    assert_contains(estimate("THE CAT\n", "--order=2"), "\tTHE CAT\n");
    assert_contains(estimate("The the.\n", "--verbatim"), "\t<s> The the.\n");
    write_text(scratch("lexicon"), "WELL w\nKNOWN n\n'EM m\n");
    assert_contains(estimate("well-known 'em cat\n",
                             arena_printf(&test_arena, "--lexicon=%s", scratch("lexicon"))),
                    "\tknown 'em <unk>\n");
}

static void a_large_text_is_read_and_sorted_in_pieces(void **state)
{
    SCOPED(buffer_free) struct buffer text = {0};
    struct rng rng = {1};
    for (int i = 0; i < 50000; i++)
        buffer_printf(&text, "w%d%c", rng_below(&rng, 1 + rng_below(&rng, 500)),
                      i % 9 < 8 ? ' ' : '\n');
    const char *expected = estimate(text.data, "--order=3");
    gzFile wide = gzopen(scratch("wide.gz"), "wb1");
    gzwrite(wide, "\xfe\xff", 2);
    for (size_t i = 0; i < text.size; i++)
        gzwrite(wide, (char[]){0, text.data[i]}, 2);
    gzclose(wide);
    drover_exits(0, "lm", scratch("wide.gz"), scratch("lm.gz"), "--megabytes", "1");
    gzFile made = gzopen(scratch("lm.gz"), "rb");
    char *found = arena_new(&test_arena, char, strlen(expected) + 2);
    gzfread(found, 1, strlen(expected) + 1, made);
    require(!gzdirect(made) && strcmp(found, expected) == 0);
    gzclose(made);

    require(truncate(scratch("wide.gz"), 5000) == 0);
    assert_contains(drover_exits(2, "lm", scratch("wide.gz"), scratch("cut.arpa")), "wide.gz");
    buffer_printf(&text, "%s caf\xe9\n", arena_strdup(&test_arena, text.data));
    assert_contains(
        drover_exits(2, "lm", write_text(scratch("latin"), text.data), scratch("cut.arpa")),
        "latin:11111: not UTF-8");
    require(!path_is_taken(scratch("cut.arpa")));
}

static void other_files_are_kept(void **state)
{
    const char *text = write_text(scratch("text"), "caf\xe9\n");
    const char *mine = write_text(scratch("mine.arpa"), "mine");
    assert_contains(drover_exits(2, "lm", text, text, "--overwrite"), "is an input");
    assert_contains(drover_exits(2, "lm", text, mine), "--overwrite");
    assert_contains(
        drover_exits(2, "lm", write_text(scratch("none"), "...\n"), mine, "--overwrite"),
        "no word");
    assert_contains(drover_exits(2, "lm", text, mine, "--prune", "1,1"), "starting with 0");
    assert_string_equal(read_text(mine), "mine");
    drover_exits(0, "lm", text, mine, "--overwrite", "--encoding", "latin1");
    assert_contains(read_text(mine), "\tcaf\xc3\xa9\t");
}

static void an_output_that_cannot_be_a_file_gets_a_remedy(void **state)
{
    const char *text = write_text(scratch("places/text"), "a b\n");
    assert_contains(drover_exits(2, "lm", text, scratch("places/absent/x.arpa")),
                    "places/absent; make it");
    assert_contains(drover_exits(2, "lm", text, scratch("places/text/x.arpa")), "no folder");
    assert_contains(drover_exits(2, "lm", text, scratch("places"), "--overwrite"), "is a folder");
    assert_contains(drover_exits(2, "pack", "english", ""), "name a file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_file_is_a_distribution_with_the_perplexity_shown),
        cmocka_unit_test(words_are_those_of_a_transcript),
        cmocka_unit_test(a_large_text_is_read_and_sorted_in_pieces),
        cmocka_unit_test(other_files_are_kept),
        cmocka_unit_test(an_output_that_cannot_be_a_file_gets_a_remedy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
