#include "base/json.h"
#include "corpus/labels/exports.h"
#include "schemas/recipe/recipe_keys.h"
#include "tests/support/testing.h"

static struct timed_utterance utterance_of(const char *speaker, const char *const *labels,
                                           int32_t count, double start)
{
    struct interval *intervals = arena_new(&test_arena, struct interval, count);
    struct word_detail *details = arena_new(&test_arena, struct word_detail, count);
    for (int32_t i = 0; i < count; i++) {
        intervals[i] = (struct interval){start + 0.25 * i, start + 0.25 * (i + 1), labels[i], 0.5};
        details[i] = (struct word_detail){*labels[i] ? i + 1 : 0, i + 1, *labels[i]};
    }
    return (struct timed_utterance){"s/u",
                                    speaker,
                                    {"words", intervals, count, false},
                                    {"phones", intervals, count, false},
                                    details};
}

static const char *written(export_writer *write, const struct timed_utterance *all, size_t count)
{
    SCOPED(buffer_free) struct buffer out = {0};
    struct tier tiers[] = {all->words, all->words};
    write(&(struct timed_recording){"s/u", "/a b/é.wav", 0, 4000, all, count, tiers, 2}, &out);
    return arena_strdup(&test_arena, buffer_text(&out));
}

static void rows_are_text_to_their_readers(void **state)
{
    const char *const labels[] = {"NA", "", "5\"", "=1+1", "a\tb", "@U", "-", "#", "日本"};
    struct timed_utterance u = utterance_of("null", labels, COUNT_OF(labels), 0);
    SCOPED(buffer_free) struct buffer words = {0};
    SCOPED(buffer_free) struct buffer phones = {0};
    export_rows(&u, &words, &phones);
    assert_string_equal(words.data, "s/u\tnull\t1\tNA\t0.000\t0.250\t0.500\n"
                                    "s/u\tnull\t3\t\"5\"\"\"\t0.500\t0.750\t0.500\n"
                                    "s/u\tnull\t4\t%3D1+1\t0.750\t1.000\t0.500\n"
                                    "s/u\tnull\t5\ta%09b\t1.000\t1.250\t0.500\n"
                                    "s/u\tnull\t6\t@U\t1.250\t1.500\t0.500\n"
                                    "s/u\tnull\t7\t-\t1.500\t1.750\t0.500\n"
                                    "s/u\tnull\t8\t#\t1.750\t2.000\t0.500\n"
                                    "s/u\tnull\t9\t日本\t2.000\t2.250\t0.500\n");
    assert_contains(phones.data, "\ns/u\tnull\t\t\t\t0.250\t0.500\t0.500\n");
}

static void markup_stays_text(void **state)
{
    const char *const labels[] = {"<b>", "&amp;", "-->", "a\n\nb", "\"é\x01"};
    struct timed_utterance u = utterance_of("", labels, COUNT_OF(labels), 3600);
    assert_string_equal(written(export_srt, &u, 1),
                        "1\n01:00:00,000 --> 01:00:01,250\n"
                        "<\u2060b> &\u2060amp; -\u2060-> a  b \"é \n\n");
    assert_string_equal(written(export_vtt, &u, 1), "WEBVTT\n\n01:00:00.000 --> 01:00:01.250\n"
                                                    "&lt;b&gt; &amp;amp; --&gt; a  b \"é \n\n");
    const char *eaf = written(export_eaf, &u, 1);
    const char *const parts[] = {">&lt;b&gt;<",
                                 ">&amp;amp;<",
                                 ">\"é\ufffd<",
                                 "TIER_ID=\"words (2)\"",
                                 "file:///a%20b/%C3%A9.wav",
                                 "\"ts10\" TIME_VALUE=\"3601250\""};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(eaf, parts[i]);
    json_auto_t *json = json_loads(written(export_json, &u, 1), 0, NULL);
    const json_t *words =
        json_object_get(json_array_get(json_object_get(json, "utterances"), 0), "words");
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        assert_string_equal(json_get_text(json_array_get(words, i), "word"), labels[i]);
}

static void cues_are_short_end_at_pauses_and_name_speakers(void **state)
{
    const char *const first[] = {
        "eleven_long", "eleven_long", "", "eleven_long", "eleven_long", "", "", "", "last"};
    struct timed_utterance all[] = {utterance_of("s/Ann", first, COUNT_OF(first), 0),
                                    utterance_of("s/B>b", (const char *[]){"hm"}, 1, 0.25)};
    assert_string_equal(
        written(export_vtt, all, 2),
        "WEBVTT\n\n00:00:00.000 --> 00:00:00.500\n<v Ann>eleven_long eleven_long\n\n"
        "00:00:00.250 --> 00:00:00.500\n<v B&gt;b>hm\n\n"
        "00:00:00.750 --> 00:00:01.250\n<v Ann>eleven_long eleven_long\n\n"
        "00:00:02.000 --> 00:00:02.250\n<v Ann>last\n\n");
}

static void the_key_offers_every_format(void **state)
{
    SCOPED(buffer_free) struct buffer names = {0};
    for (const struct export_format *format = EXPORT_FORMATS; format->name; format++)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", format->name);
    assert_string_equal(names.data, recipe_key_find("export.formats")->choices);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_text_to_their_readers), cmocka_unit_test(markup_stays_text),
        cmocka_unit_test(cues_are_short_end_at_pauses_and_name_speakers),
        cmocka_unit_test(the_key_offers_every_format)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
