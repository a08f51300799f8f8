/* Every recipe key, with its type, default, range and deadline. */
#ifndef DROVER_SCHEMAS_RECIPE_RECIPE_KEYS_H
#define DROVER_SCHEMAS_RECIPE_RECIPE_KEYS_H

#include <stdbool.h>
#include <stdint.h>

enum key_type {
    KEY_PATH,
    KEY_LABEL,
    KEY_CHOICE,
    KEY_BOOL,
    KEY_INT,
    KEY_REAL,
    KEY_LAYERS,
    KEY_WORDS,
    KEY_NAMES, /* as words, but they may hold spaces */
    KEY_ENCODING,
    KEY_LANGUAGE
};

/* The bounds of nnet.layers. */
enum {
    RECIPE_LAYERS_MAX = 32,
    RECIPE_TAPS_MAX = 16,
    RECIPE_OFFSET_MAX = 100,
    RECIPE_DIM_MAX = 8192,
};

/* The last place in a run from which a revision can still change a key. */
struct key_deadline {
    const char *stage;
    int32_t iteration;
};

struct recipe_key {
    const char *name; /* a part spelled NAME is the user's to choose */
    enum key_type type;
    /* As a user would write it. "auto" lets a number be left to the amount of data; NULL leaves
     * the key unset. */
    const char *fallback;
    double low, high;
    const char *choices; /* separated by ", " */
    struct key_deadline deadline;
};

/* A file may not set this one: it may have come with the very commands that it would allow. */
#define RECIPE_FLAG_KEY "input.commands"

/* Ends with a NULL name. */
extern const struct recipe_key RECIPE_KEYS[];

/* NULL if there is no such key. */
const struct recipe_key *recipe_key_find(const char *name);
/* Whether `name` is a section, such as "optional.noise". */
bool recipe_key_is_section(const char *name);
/* The key or section that is spelled most like `name`. Release with free(). */
char *recipe_key_nearest(const char *name);

#endif
