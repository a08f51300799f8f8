/* A model with all that can be made ready before a call. Only its sessions change after that. */
#ifndef DROVER_API_OPEN_MODEL_H
#define DROVER_API_OPEN_MODEL_H

#include "acoustic/recogniser.h"
#include "api/sessions.h"
#include "exchange/dictionary.h"
#include "lexicon/g2p/guesses.h"

struct drover_model {
    struct arena arena;
    struct model acoustic;
    json_t *optional; /* whose strings `optionals` borrows */
    struct optionals optionals;
    struct dictionary_source source;
    struct lexicon dictionary;
    struct vocabulary *vocabulary; /* for each call to share */
    struct g2p *g2p;               /* NULL if the dictionary is too small, or letters are phones */
    bool keeps_poor_fit;
    /* With a language model. Otherwise `search.graph` is NULL. */
    struct lexicon graph_lexicon;
    struct decoding_graph graph;
    struct recognise_options search;
    struct sessions sessions;
};

#endif
