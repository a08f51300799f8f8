/* ELAN's annotation format. A tier with no parent has times of its own. The tiers below it refer to
 * its annotations or divide them, and hold the text, a translation, glosses and so on. Of each such
 * family, one tier is what is said. */
#include "base/files/file.h"
#include "base/symbols.h"
#include "corpus/transcripts/textgrid_turns.h"

#include <ctype.h>
#include <libxml/parser.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { REFERENCES_MAX = 32 };

/* A time slot, or an annotation. Times are in seconds, and NAN where a slot is not aligned. */
struct anchor {
    double start, end;
    const char *parent; /* of an annotation that refers to another, or "" */
};

struct elan {
    struct transcript_file *file;
    double origin; /* where time 0 lies in the recording */
    struct symbols ids, coded_types;
    VECTOR(struct anchor) anchors; /* [ids.count] */
};

#define each_child(child, parent, tag)                                                             \
    for (xmlNode * (child) = named_from((parent)->children, tag); (child);                         \
         (child) = named_from((child)->next, tag))

static xmlNode *named_from(xmlNode *node, const char *tag)
{
    while (node && (node->type != XML_ELEMENT_NODE || strcmp((const char *)node->name, tag) != 0))
        node = node->next;
    return node;
}

/* The document has no DTD, so a value is one piece of text. It is borrowed, and "" if absent. */
static const char *attribute(const xmlNode *node, const char *name)
{
    const xmlAttr *found = xmlHasProp(node, (const xmlChar *)name);
    return found && found->children ? (const char *)found->children->content : "";
}

static double seconds_in(const xmlNode *node, const char *name)
{
    const char *ms = attribute(node, name);
    return *ms ? (double)strtol(ms, NULL, 10) / 1000 : NAN;
}

static void add_anchor(struct elan *e, const char *id, struct anchor anchor)
{
    if ((size_t)symbols_add(&e->ids, id) == e->anchors.count)
        vector_push(&e->anchors, anchor);
}

/* Follows references up to what has times. NULL if they lead nowhere. */
static const struct anchor *find_anchor(const struct elan *e, const char *id)
{
    for (int depth = 0; depth < REFERENCES_MAX; depth++) {
        int32_t index = symbols_find(&e->ids, id);
        if (!is_index(index, e->anchors.count))
            return NULL;
        if (!*e->anchors.items[index].parent)
            return &e->anchors.items[index];
        id = e->anchors.items[index].parent;
    }
    return NULL;
}

static void read_times(struct elan *e, xmlNode *root)
{
    each_child (header, root, "HEADER") {
        each_child (media, header, "MEDIA_DESCRIPTOR") {
            bool is_ours = strcasecmp(path_extension(attribute(media, "MEDIA_URL")),
                                      path_extension(e->file->audio_path)) == 0;
            if (is_ours || media == named_from(header->children, "MEDIA_DESCRIPTOR"))
                e->origin = fmax(seconds_in(media, "TIME_ORIGIN"), 0);
        }
    }
    each_child (order, root, "TIME_ORDER") {
        each_child (slot, order, "TIME_SLOT") {
            double time = e->origin + seconds_in(slot, "TIME_VALUE");
            add_anchor(e, attribute(slot, "TIME_SLOT_ID"), (struct anchor){time, time, ""});
        }
    }
}

static void read_anchors(struct elan *e, xmlNode *tier)
{
    each_child (wrapper, tier, "ANNOTATION") {
        xmlNode *node = xmlFirstElementChild(wrapper);
        if (!node)
            continue;
        const struct anchor *from = find_anchor(e, attribute(node, "TIME_SLOT_REF1"));
        const struct anchor *to = find_anchor(e, attribute(node, "TIME_SLOT_REF2"));
        const char *parent = attribute(node, "ANNOTATION_REF");
        if (*parent || (from && to))
            add_anchor(e, attribute(node, "ANNOTATION_ID"),
                       (struct anchor){from ? from->start : NAN, to ? to->end : NAN, parent});
    }
}

/* Annotations with no time between them, such as the words of one sentence, make one interval. */
static int read_tier(struct elan *e, xmlNode *node, struct tier *tier, struct error *err)
{
    struct arena *arena = e->file->arena;
    *tier = (struct tier){arena_strdup(arena, attribute(node, "TIER_ID")),
                          arena_new(arena, struct interval, xmlChildElementCount(node)), 0, false};
    SCOPED(buffer_free) struct buffer text = {0};
    const struct anchor *before = NULL;
    struct interval *last = NULL;
    each_child (wrapper, node, "ANNOTATION") {
        xmlNode *annotation = xmlFirstElementChild(wrapper);
        const struct anchor *anchor =
            annotation ? find_anchor(e, attribute(annotation, "ANNOTATION_ID")) : NULL;
        if (!anchor)
            return fail(err, FAULT_UTTERANCE,
                        "%s:%ld: the annotation refers to a time slot or an annotation that is "
                        "missing; save the file again from ELAN",
                        e->file->path, xmlGetLineNo(wrapper));
        if (!last || (anchor != before && !isnan(anchor->start))) {
            if (last)
                last->label = arena_strdup(arena, buffer_text(&text));
            buffer_clear(&text);
            last = &tier->intervals[tier->count++];
            last->start = isnan(anchor->start) ? 0 : anchor->start;
        }
        last->end = isnan(anchor->end) ? e->file->seconds : anchor->end;
        xmlChar *value = xmlNodeGetContent(named_from(annotation->children, "ANNOTATION_VALUE"));
        buffer_printf(&text, "%s%s", text.size > 0 ? " " : "", value ? (const char *)value : "");
        xmlFree(value);
        before = anchor;
    }
    if (last)
        last->label = arena_strdup(arena, buffer_text(&text));
    return 0;
}

/* Whether any word of the name, up to the "@" before a participant, starts with one of these. Those
 * of under four letters must be the whole word. */
static bool is_named(const char *name, const char *const *words, size_t count)
{
    for (const char *at = name; *at && *at != '@';) {
        size_t length = 0;
        while (isalpha((unsigned char)at[length]))
            length++;
        for (size_t i = 0; i < count; i++) {
            size_t wanted = strlen(words[i]);
            if (wanted < 4 ? length == wanted && strncmp(at, words[i], wanted) == 0
                           : strncasecmp(at, words[i], wanted) == 0)
                return true;
        }
        at += MAX(length, 1U);
    }
    return false;
}

/* Utterances' numbers, such as "story.12" and "s012". "ma55" is a word with its tone. */
static bool holds_references(const struct tier *tier)
{
    bool holds = true;
    for (int32_t i = 0; i < tier->count; i++) {
        const char *label = tier->intervals[i].label;
        const char *number = strchr(label, '\0');
        while (number > label && isdigit((unsigned char)number[-1]))
            number--;
        holds &= !turns_has_speech(label) ||
                 (*number && !strchr(label, ' ') &&
                  (number == label || *number == '0' || ispunct((unsigned char)number[-1])));
    }
    return holds;
}

/* How surely the tier holds what is said, by the names that ELAN, Toolbox and FLEx use; 0 if not.
 */
static int rate_tier(const struct elan *e, const xmlNode *node, const struct tier *tier)
{
    static const char *const spoken[] = {"tx",       "txt",  "trs",      "text",
                                         "transcri", "orth", "utterance"};
    static const char *const others[] = {
        "ref",     "id",   "title",   "ft",      "fte",  "ftn",    "lit",    "transla", "tradu",
        "bersetz", "gls",  "gloss",   "ge",      "gl",   "mb",     "morph",  "ps",      "pos",
        "nt",      "note", "comment", "gesture", "gaze", "phones", "phonem", "phonet",  "ipa"};
    const char *type = attribute(node, "LINGUISTIC_TYPE_REF");
    if (is_named(tier->name, others, COUNT_OF(others)) ||
        is_named(type, others, COUNT_OF(others)) || symbols_find(&e->coded_types, type) >= 0 ||
        holds_references(tier))
        return 0;
    return is_named(tier->name, spoken, COUNT_OF(spoken)) ? 3
           : *attribute(node, "PARENT_REF")               ? 1
                                                          : 2;
}

/* Leaves a speaker to the best tier of each family, or to those that input.tiers lists. */
static void choose_tiers(const struct elan *e, xmlNode *const *nodes, const struct textgrid *grid,
                         const char **speakers)
{
    struct arena *arena = e->file->arena;
    SCOPED(symbols_free) struct symbols names = {0};
    int32_t *tier_of = arena_new(arena, int32_t, grid->count);
    int32_t *best = arena_new(arena, int32_t, grid->count); /* by the family's top tier */
    int *rating = arena_new(arena, int, grid->count);       /* of that */
    for (int32_t i = 0; i < grid->count; i++)
        tier_of[symbols_add(&names, grid->tiers[i].name)] = i;
    for (int32_t i = 0; i < grid->count; i++) {
        int32_t top = i;
        for (int depth = 0; depth < REFERENCES_MAX && *attribute(nodes[top], "PARENT_REF");
             depth++) {
            int32_t parent = symbols_find(&names, attribute(nodes[top], "PARENT_REF"));
            /* FLEx puts all the participants' tiers below the text's title. */
            top = parent < 0 || strstr(names.names[parent], "-title-") ? top : tier_of[parent];
        }
        int own = rate_tier(e, nodes[i], &grid->tiers[i]);
        best[top] = own > rating[top] ? i : best[top];
        rating[top] = MAX(rating[top], own);
    }
    bool *is_best = arena_new(arena, bool, grid->count);
    for (int32_t top = 0; top < grid->count; top++)
        is_best[best[top]] |= rating[top] > 0;
    for (int32_t i = 0; i < grid->count; i++) {
        const char *participant = attribute(nodes[i], "PARTICIPANT");
        if (turns_is_listed(e->file->tiers, grid->tiers[i].name, is_best[i]))
            speakers[i] = *participant ? arena_strdup(arena, participant)
                                       : turns_speaker(grid->tiers[i].name, arena);
    }
}

static int read_document(struct elan *e, xmlNode *root, struct error *err)
{
    struct arena *arena = e->file->arena;
    size_t room = xmlChildElementCount(root);
    xmlNode **nodes = arena_alloc(arena, room, sizeof(void *));
    struct textgrid grid = {.tiers = arena_new(arena, struct tier, room)};
    read_times(e, root);
    each_child (type, root, "LINGUISTIC_TYPE") {
        if (*attribute(type, "CONTROLLED_VOCABULARY_REF"))
            symbols_add(&e->coded_types, attribute(type, "LINGUISTIC_TYPE_ID"));
    }
    each_child (tier, root, "TIER") {
        read_anchors(e, tier);
        nodes[grid.count++] = tier;
    }
    for (int32_t i = 0; i < grid.count; i++) {
        if (read_tier(e, nodes[i], &grid.tiers[i], err))
            return -1;
    }
    const char **speakers = arena_new(arena, const char *, grid.count);
    choose_tiers(e, nodes, &grid, speakers);
    return turns_of_tiers(&grid, speakers, e->file, err);
}

/* Entities are declared in a DTD, which ELAN never writes. */
static void stop_at_dtd(void *parser, const xmlChar *name, const xmlChar *public_id,
                        const xmlChar *system_id)
{
    (void)name, (void)public_id, (void)system_id;
    *(bool *)((xmlParserCtxt *)parser)->_private = true;
    xmlStopParser(parser);
}

int elan_read_turns(struct transcript_file *file, struct error *err)
{
    if (transcript_limit_nodes(file, "<", err))
        return -1;
    bool has_dtd = false;
    xmlParserCtxt *parser = xmlNewParserCtxt();
    parser->_private = &has_dtd;
    parser->sax->internalSubset = stop_at_dtd;
    xmlDoc *document =
        xmlCtxtReadMemory(parser, file->text, (int)strlen(file->text), NULL, "UTF-8",
                          XML_PARSE_NONET | XML_PARSE_IGNORE_ENC | XML_PARSE_NOBLANKS |
                              XML_PARSE_BIG_LINES | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
    const xmlError *problem = xmlCtxtGetLastError(parser);
    xmlNode *root = named_from(xmlDocGetRootElement(document), "ANNOTATION_DOCUMENT");
    struct elan e = {.file = file};
    int status = -1;
    if (has_dtd)
        error_set(err, FAULT_UTTERANCE, "%s has a DOCTYPE, which is not read; remove it",
                  file->path);
    else if (!root)
        error_set(err, FAULT_UTTERANCE,
                  "%s:%d: this is not ELAN's XML, or it is cut short; save it again from ELAN",
                  file->path, problem ? MAX(problem->line, 1) : 1);
    else
        status = read_document(&e, root, err);
    symbols_free(&e.ids);
    symbols_free(&e.coded_types);
    free(e.anchors.items);
    xmlFreeDoc(document);
    xmlFreeParserCtxt(parser);
    return status;
}
