/* Both files are read as YAML, which also takes the NaN that Python writes into JSON. */
#include "exchange/kaldi_model/mfa_meta.h"

#include <string.h>
#include <unicode/uloc.h>
#include <unicode/ustring.h>
#include <yaml.h>

enum { DEPTH_MAX = 16 };

/* Reads the next node. Returns NULL at the end of a list or a mapping, and on failure, which sets
 * the parser's error. An alias gives null. */
static json_t *read_node(yaml_parser_t *parser, int depth)
{
    SCOPED(yaml_event_delete) yaml_event_t event = {0};
    if (depth > DEPTH_MAX)
        parser->error = YAML_PARSER_ERROR;
    if (parser->error || !yaml_parser_parse(parser, &event))
        return NULL;
    json_t *node = NULL;
    switch (event.type) {
    case YAML_STREAM_START_EVENT:
    case YAML_DOCUMENT_START_EVENT:
        return read_node(parser, depth);
    case YAML_SCALAR_EVENT:
        return json_text((const char *)event.data.scalar.value);
    case YAML_ALIAS_EVENT:
        return json_null();
    case YAML_SEQUENCE_START_EVENT:
        node = json_array();
        for (json_t *item; (item = read_node(parser, depth + 1));)
            json_array_append_new(node, item);
        return node;
    case YAML_MAPPING_START_EVENT:
        node = json_object();
        for (json_t *key; (key = read_node(parser, depth + 1)); json_decref(key))
            json_object_set_new(node, json_string_value(key), read_node(parser, depth + 1));
        return node;
    default:
        return NULL;
    }
}

int mfa_meta_read(struct mfa_meta *meta, const struct model_files *files, struct error *err)
{
    meta->file = model_files_have(files, "meta.json")   ? "meta.json"
                 : model_files_have(files, "meta.yaml") ? "meta.yaml"
                                                        : NULL;
    if (!meta->file)
        return 0;
    SCOPED(buffer_free) struct buffer text = {0};
    if (model_files_read_text(files, meta->file, &text, err))
        return -1;
    SCOPED(yaml_parser_delete) yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)buffer_text(&text), text.size);
    meta->fields = read_node(&parser, 0);
    if (parser.error || !json_is_object(meta->fields))
        return fail(err, FAULT_INPUT, "%s is damaged or cut short, at line %zu; copy it again",
                    model_files_name(files, meta->file).text, parser.problem_mark.line + 1);
    const char *architecture = json_get_text(meta->fields, "architecture");
    if (*architecture && strcmp(architecture, "gmm-hmm") != 0) {
        SCOPED_FREE char *what = mem_printf("the architecture '%.40s'", architecture);
        return model_files_refuse(files, meta->file, what, err);
    }
    return 0;
}

void mfa_meta_free(struct mfa_meta *meta)
{
    json_decref(meta->fields);
}

/* MFA gives a language's English name. */
char *mfa_meta_language(const struct mfa_meta *meta)
{
    enum { NAME_UNITS = 64 };
    const char *named = json_get_text(meta->fields, "language");
    UChar wanted[NAME_UNITS] = {0};
    u_strFromUTF8(wanted, NAME_UNITS - 1, NULL, named, -1, &(UErrorCode){U_ZERO_ERROR});
    for (const char *const *code = uloc_getISOLanguages(); *named && *code; code++) {
        UChar name[NAME_UNITS] = {0};
        uloc_getDisplayLanguage(*code, "en", name, NAME_UNITS - 1, &(UErrorCode){U_ZERO_ERROR});
        if (u_strcasecmp(name, wanted, 0) == 0)
            return mem_strdup(*code);
    }
    return NULL;
}
