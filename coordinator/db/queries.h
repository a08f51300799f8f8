/* What monitoring commands ask. The same answers come through a coordinator and from a run's
 * folder.
 *
 *   run       {run}                        one run, with its progress and recipe
 *   status    {run}                        {runs, workers, gpus}; one run also has its stages
 *   jobs      {run, stage, state, after}   {rows}, at most QUERY_PAGE_ROWS with ids above `after`
 *   failures  {run, after}                 the same
 *   logs      {job} or {run}               {job, attempts}; for a run, of its newest failure
 *   demand    {}                           {runs, jobs, workers}: what waits, and who is there
 *
 * A `run` of 0 is all of them, and QUERY_LATEST_RUN the one last started. Any request may also
 * give its run's `created_ms`, which tells that run from a later one with the same id. */
#ifndef DROVER_COORDINATOR_DB_QUERIES_H
#define DROVER_COORDINATOR_DB_QUERIES_H

#include "coordinator/db/database.h"

enum { QUERY_PAGE_ROWS = 1000, QUERY_LATEST_RUN = -1 };

/* The SQL for a run's `created_ms`. */
#define QUERY_CREATED_MS "CAST(round(created_at * 1000) AS INTEGER)"

/* Fails if the request gives a `created_ms` that is not its run's. */
int queries_check_identity(struct database *db, const json_t *request, struct error *err);
bool queries_include(const json_t *request);
/* A new object, or NULL. */
json_t *queries_answer(struct database *db, const json_t *request, struct error *err);
/* As queries_answer(), opening the file for reading. */
json_t *queries_answer_at(const char *path, const json_t *request, struct error *err);

#endif
