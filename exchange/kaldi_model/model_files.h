/* The files of a Kaldi or MFA model, in a folder or a zip archive. An archive's members are read
 * into memory by name, and nothing is unpacked. */
#ifndef DROVER_EXCHANGE_KALDI_MODEL_MODEL_FILES_H
#define DROVER_EXCHANGE_KALDI_MODEL_MODEL_FILES_H

#include "base/files/file.h"
#include "corpus/kaldi/ark.h"

/* Start from {0}. */
struct model_files {
    const char *path;
    struct zip *zip; /* NULL for a folder */
    char *prefix;    /* the archive's folder that has final.mdl, with its slash */
};

int model_files_open(struct model_files *files, const char *path, bool is_folder,
                     struct error *err);
void model_files_close(struct model_files *files);

bool model_files_have(const struct model_files *files, const char *name);
/* What messages call a file. */
struct file_path model_files_name(const struct model_files *files, const char *name);

/* A small file of UTF-8 text. */
int model_files_read_text(const struct model_files *files, const char *name, struct buffer *text,
                          struct error *err);

/* A parser reads one of Kaldi's objects, and fails the ark if that is damaged. It returns NULL, or
 * words for what the file holds that is not supported. */
typedef const char *kaldi_parser(struct ark *ark, void *result);
int model_files_parse(const struct model_files *files, const char *name, kaldi_parser *parse,
                      void *result, struct error *err);

/* Fails, saying that the file has `what`. */
int model_files_refuse(const struct model_files *files, const char *name, const char *what,
                       struct error *err);
/* Fails, saying that the file and final.mdl are of different models. */
int model_files_mismatch(const struct model_files *files, const char *name, struct error *err);

#endif
