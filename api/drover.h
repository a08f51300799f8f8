/* libdrover: forced alignment and speech recognition of recordings in memory. docs/library.md is
 * its manual.
 *
 * Strings are UTF-8, and times are seconds from the start of a recording. Any number of threads may
 * use one model at once. No call starts a process, writes a file, prints or exits. */
#ifndef DROVER_H
#define DROVER_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DROVER_API __attribute__((visibility("default")))

enum drover_fault {
    DROVER_FAULT_INPUT = 1, /* an argument, or a file that one names */
    DROVER_FAULT_MEMORY,
    DROVER_FAULT_GPU,
    DROVER_FAULT_SYSTEM
};

/* A function that fails returns NULL and fills one of these, unless it was given NULL for it. */
struct drover_error {
    enum drover_fault fault;
    char message[4096]; /* the place, the cause and the remedy */
};

enum drover_device {
    DROVER_DEVICE_AUTO, /* the GPU, if there is one, for a call with several utterances */
    DROVER_DEVICE_CPU,
    DROVER_DEVICE_GPU
};

/* A field that is left 0 has its default. */
struct drover_options {
    const char *lexicon;        /* a file; its entries are added to any that the model brings */
    const char *language;       /* of the transcripts, such as "en" */
    const char *language_model; /* an ARPA file, which drover_decode() needs */
    double lm_weight, beam;     /* for drover_decode() */
    enum drover_device device;
    bool letters;        /* the model was trained with letters as phones */
    bool keeps_poor_fit; /* align a transcript even if it does not seem to be of its recording */
};

struct drover_utterance {
    /* The recording: samples from -1 to 1, with those of a frame's channels side by side. */
    const float *samples;
    size_t frames;
    int rate, channels;  /* 0 channels stands for 1 */
    const char *path;    /* a file to read in place of those, or NULL */
    const char *text;    /* what is said; drover_decode() ignores it */
    const char *speaker; /* a speaker's utterances are adapted to together; NULL is a new one */
};

struct drover_phone {
    const char *text;
    double start, end;
    double confidence; /* 0 to 1 */
};

struct drover_word {
    const char *text; /* as in the transcript, less its punctuation */
    double start, end;
    double confidence;
    const struct drover_phone *phones; /* a part of its result's */
    size_t phone_count;
    bool is_guessed;  /* the lexicon lacks it, and its phones were guessed */
    bool is_unknown;  /* it has no phones but the one that stands for any unknown word */
    bool is_doubtful; /* it fits the recording poorly */
};

struct drover_result {
    const char *problem; /* why it has no words and phones; NULL if all went well */
    double seconds;
    double confidence; /* of the whole, which is as good as its worst word; NaN with no known one */
    const struct drover_word *words;
    size_t word_count;
    const struct drover_phone *phones; /* with pauses and noises, so they cover the recording */
    size_t phone_count;
};

struct drover_results {
    const struct drover_result *items; /* in the order of the utterances */
    size_t count;
    const char *device; /* "cpu", or the GPU's name */
};

struct drover_model;

/* Such as "0.2.0". */
DROVER_API const char *drover_version(void);

/* `model` is a name, such as "english", or a path. `options` may be NULL, and is not kept. */
DROVER_API struct drover_model *drover_open(const char *model, const struct drover_options *options,
                                            struct drover_error *error);
/* No call may be using it. Accepts NULL. */
DROVER_API void drover_close(struct drover_model *model);

/* An utterance that cannot be used gets a `problem`, and the others still get their results. */
DROVER_API struct drover_results *drover_align(struct drover_model *model,
                                               const struct drover_utterance *utterances,
                                               size_t count, struct drover_error *error);
/* Finds the words too. */
DROVER_API struct drover_results *drover_decode(struct drover_model *model,
                                                const struct drover_utterance *utterances,
                                                size_t count, struct drover_error *error);
/* Results own all that they point to, and may outlive their model. Accepts NULL. */
DROVER_API void drover_results_free(struct drover_results *results);

#ifdef __cplusplus
}
#endif
#endif
