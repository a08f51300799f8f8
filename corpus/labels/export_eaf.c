/* ELAN's annotation format 3.0, with the interval tiers of the TextGrid. Annotation N, from 1, lies
 * between the time slots 2N - 1 and 2N. */
#include "base/files/file.h"
#include "base/symbols.h"
#include "base/text.h"
#include "corpus/labels/exports.h"

#include <libxml/tree.h>
#include <libxml/uri.h>
#include <string.h>
#include <strings.h>

#define TIER_TYPE "default-lt"

struct eaf {
    xmlNode *root, *time_order;
    struct symbols tier_ids;
    int32_t annotations;
    struct arena arena;
};

/* XML has no way to hold most control characters, or U+FFFE and U+FFFF. */
static const xmlChar *allowed(struct eaf *e, const char *text)
{
    SCOPED(buffer_free) struct buffer kept = {0};
    for (size_t length = 0; *text; text += length) {
        int32_t code = 0;
        length = text_decode(text, &code);
        if ((code < ' ' && !strchr("\t\n\r", code)) || (code >= 0xfffd && code <= 0xffff))
            buffer_add_text(&kept, "\ufffd");
        else
            buffer_add(&kept, text, length);
    }
    return (const xmlChar *)arena_strdup(&e->arena, buffer_text(&kept));
}

static xmlNode *add_with(struct eaf *e, xmlNode *node, const char *const *attributes)
{
    for (; *attributes; attributes += 2)
        xmlNewProp(node, (const xmlChar *)attributes[0], allowed(e, attributes[1]));
    return node;
}

/* Adds an element, with attributes as names and values in turn. */
#define add(e, parent, name, ...)                                                                  \
    add_with(e, xmlNewChild(parent, NULL, (const xmlChar *)(name), NULL),                          \
             (const char *const[]){__VA_ARGS__, NULL})

static const char *add_slot(struct eaf *e, int32_t number, long long ms)
{
    const char *id = arena_printf(&e->arena, "ts%d", number);
    add(e, e->time_order, "TIME_SLOT", "TIME_SLOT_ID", id, "TIME_VALUE",
        arena_printf(&e->arena, "%lld", ms));
    return id;
}

/* ELAN needs tiers with different names, and annotations that have a length and do not overlap. */
static void add_tier(struct eaf *e, const struct tier *tier)
{
    const char *name = *tier->name ? tier->name : "unnamed";
    const char *id = name;
    for (int32_t copy = 2; symbols_find(&e->tier_ids, id) >= 0; copy++)
        id = arena_printf(&e->arena, "%s (%d)", name, copy);
    symbols_add(&e->tier_ids, id);
    xmlNode *node = add(e, e->root, "TIER", "LINGUISTIC_TYPE_REF", TIER_TYPE, "TIER_ID", id);
    long long reached = 0;
    for (const struct interval *at = tier->intervals; at < tier->intervals + tier->count; at++) {
        if (!*at->label)
            continue;
        int32_t number = ++e->annotations;
        long long start = MAX(whole_ms(at->start), reached);
        reached = MAX(whole_ms(at->end), start + 1);
        const char *first = add_slot(e, 2 * number - 1, start);
        const char *last = add_slot(e, 2 * number, reached);
        xmlNode *annotation = add(e, add(e, node, "ANNOTATION", NULL), "ALIGNABLE_ANNOTATION",
                                  "ANNOTATION_ID", arena_printf(&e->arena, "a%d", number),
                                  "TIME_SLOT_REF1", first, "TIME_SLOT_REF2", last);
        xmlNewTextChild(annotation, NULL, (const xmlChar *)"ANNOTATION_VALUE",
                        allowed(e, at->label));
    }
}

static void add_media(struct eaf *e, xmlNode *header, const struct timed_recording *r)
{
    xmlChar *path = xmlURIEscapeStr((const xmlChar *)r->audio, (const xmlChar *)"/");
    add(e, header, "MEDIA_DESCRIPTOR", "MEDIA_URL", arena_printf(&e->arena, "file://%s", path),
        "MIME_TYPE", strcasecmp(path_extension(r->audio), ".wav") == 0 ? "audio/x-wav" : "audio/*",
        "TIME_ORIGIN", arena_printf(&e->arena, "%lld", whole_ms(r->audio_offset)));
    xmlFree(path);
}

void export_eaf(const struct timed_recording *r, struct buffer *out)
{
    xmlDoc *document = xmlNewDoc((const xmlChar *)"1.0");
    struct eaf e = {.root = xmlNewNode(NULL, (const xmlChar *)"ANNOTATION_DOCUMENT")};
    xmlDocSetRootElement(document, e.root);
    /* The date is required. It is fixed, so that a rerun writes the same bytes. */
    add_with(&e, e.root,
             (const char *const[]){"AUTHOR", "", "DATE", "1970-01-01T00:00:00Z", "FORMAT", "3.0",
                                   "VERSION", "3.0", "xmlns:xsi",
                                   "http://www.w3.org/2001/XMLSchema-instance",
                                   "xsi:noNamespaceSchemaLocation",
                                   "http://www.mpi.nl/tools/elan/EAFv3.0.xsd", NULL});
    xmlNode *header = add(&e, e.root, "HEADER", "MEDIA_FILE", "", "TIME_UNITS", "milliseconds");
    if (*r->audio)
        add_media(&e, header, r);
    e.time_order = add(&e, e.root, "TIME_ORDER", NULL);
    for (int32_t i = 0; i < r->tier_count; i++) {
        if (!r->tiers[i].has_points)
            add_tier(&e, &r->tiers[i]);
    }
    add(&e, e.root, "LINGUISTIC_TYPE", "GRAPHIC_REFERENCES", "false", "LINGUISTIC_TYPE_ID",
        TIER_TYPE, "TIME_ALIGNABLE", "true");
    xmlChar *text = NULL;
    int bytes = 0;
    xmlDocDumpFormatMemoryEnc(document, &text, &bytes, "UTF-8", 1);
    buffer_add(out, text, (size_t)bytes);
    xmlFree(text);
    xmlFreeDoc(document);
    symbols_free(&e.tier_ids);
    arena_free(&e.arena);
}
