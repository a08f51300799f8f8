/* Compares drover's features with a text archive that Kaldi wrote with --dither=0: MFCC with its
 * defaults, or a filterbank of 40 bins. Exits with 1 if they differ by more than 0.01.
 *
 * usage: kaldi_features mfcc|fbank ARCHIVE WAV_FOLDER     (the audio is WAV_FOLDER/KEY.wav) */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/files/text_file.h"
#include "corpus/audio/audio.h"
#include "corpus/features/features.h"

enum { CEPSTRA = 13, FBANK_BINS = 40 };

static const struct feature_options KALDI_DEFAULTS = {.sample_rate = 16000,
                                                      .frame_shift_ms = 10,
                                                      .frame_length_ms = 25,
                                                      .cepstra = CEPSTRA,
                                                      .mfcc_bins = 23,
                                                      .fbank_bins = FBANK_BINS,
                                                      .low_hz = 20,
                                                      .use_energy = true,
                                                      .snip_edges = true};

struct comparison {
    struct extractor *extractor;
    struct workspace space;
    struct audio audio;
    struct arena arena;
    bool mfcc;
    size_t values;
    double largest;
};

/* `cursor` stands after the matrix's key. */
static int compare(struct comparison *c, const char *path, char **cursor, struct error *err)
{
    if (audio_read(&(struct audio_source){.path = path}, KALDI_DEFAULTS.sample_rate, &c->audio,
                   err))
        return -1;
    size_t frames = (size_t)extractor_frames(c->extractor, c->audio.samples.count);
    float *mfcc = arena_new(&c->arena, float, frames *CEPSTRA);
    float *fbank = arena_new(&c->arena, float, frames *FBANK_BINS);
    struct waveform wave = {c->audio.samples.items, c->audio.samples.count, 0};
    if (extractor_run(c->extractor, &c->space, &wave, 1,
                      (struct feature_rows){mfcc, fbank, arena_new(&c->arena, float, frames), NULL},
                      err))
        return -1;
    size_t count = frames * (c->mfcc ? CEPSTRA : FBANK_BINS);
    size_t at = 0;
    text_next_field(cursor);
    for (char *field = text_next_field(cursor); field && *field != ']';
         field = text_next_field(cursor)) {
        double difference =
            at < count ? fabs((c->mfcc ? mfcc : fbank)[at] - strtod(field, NULL)) : 0;
        c->largest = difference <= c->largest ? c->largest : difference;
        at++;
    }
    c->values += at;
    if (at != count)
        return fail(err, FAULT_INPUT, "%s: Kaldi has %zu values and drover %zu", path, at, count);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: kaldi_features mfcc|fbank ARCHIVE WAV_FOLDER\n", stderr);
        return 2;
    }
    struct error err;
    struct buffer text = {0};
    struct comparison c = {extractor_new(&KALDI_DEFAULTS, &err),
                           .mfcc = strcmp(argv[1], "mfcc") == 0};
    int status = c.extractor && extractor_open_space(c.extractor, &c.space, NULL, &err) == 0
                     ? text_read_file(argv[2], "", SIZE_MAX / 4, &text, &err)
                     : -1;
    char *cursor = text.data;
    for (const char *key = NULL; status == 0 && (key = text_next_field(&cursor));)
        status = compare(&c, arena_printf(&c.arena, "%s/%s.wav", argv[3], key), &cursor, &err);
    if (status == 0)
        printf("%s: %zu values, largest difference %.2g\n", argv[1], c.values, c.largest);
    else
        fprintf(stderr, "%s\n", err.message);
    buffer_free(&text);
    free(c.audio.samples.items);
    arena_free(&c.arena);
    workspace_close(&c.space);
    extractor_free(c.extractor);
    return status == 0 && c.values > 0 && c.largest <= 0.01 ? 0 : 1;
}
