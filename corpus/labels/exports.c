#include "corpus/labels/exports.h"

const struct export_format EXPORT_FORMATS[] = {{"json", export_json},
                                               {"srt", export_srt},
                                               {"vtt", export_vtt},
                                               {"eaf", export_eaf},
                                               {NULL, NULL}};

static void end_row(struct buffer *out, const struct interval *interval)
{
    thousandths_write(out, "\t", whole_ms(interval->start));
    thousandths_write(out, "\t", whole_ms(interval->end));
    thousandths_write(out, "\t", confidence_thousandths(interval));
    buffer_add(out, "\n", 1);
}

/* The cells that rows share are escaped once, since this runs for every phone of a corpus. */
void export_rows(const struct timed_utterance *u, struct buffer *words, struct buffer *phones)
{
    SCOPED(buffer_free) struct buffer start = {0};
    tsv_write_cell(&start, u->id);
    buffer_add(&start, "\t", 1);
    tsv_write_cell(&start, u->speaker);
    size_t utterance_bytes = start.size;
    for (int32_t i = 0, phone = 0; i < u->words.count; i++) {
        const struct interval *word = &u->words.intervals[i];
        start.size = utterance_bytes;
        buffer_printf(&start, "\t%.0d\t", u->details[i].position);
        tsv_write_label(&start, word->label);
        if (*word->label) {
            buffer_add(words, start.data, start.size);
            end_row(words, word);
        }
        buffer_add(&start, "\t", 1);
        for (; phone < u->details[i].end_phone; phone++) {
            buffer_add(phones, start.data, start.size);
            tsv_write_label(phones, u->phones.intervals[phone].label);
            end_row(phones, &u->phones.intervals[phone]);
        }
    }
}
