/* The artifact store: a folder of immutable files, each named by its digest. Files are written in
 * its subfolder tmp/ and renamed into place, so a name that exists is complete. */
#ifndef DROVER_BASE_STORE_H
#define DROVER_BASE_STORE_H

#include "base/artifact.h"

/* Makes the folders, and clears what killed writers left. No writer may be running. */
int store_prepare(const char *store, struct error *err);

/* Seals the artifact and stores it durably. */
int store_put(const char *store, struct buffer *artifact, struct digest *digest, struct error *err);
/* Fails with FAULT_ARTIFACT if it is absent or damaged. */
int store_get(const char *store, const struct digest *digest, struct buffer *artifact,
              struct error *err);
bool store_has(const char *store, const struct digest *digest);
void store_remove(const char *store, const struct digest *digest);

#endif
