#include "coordinator/core/disk_space.h"

#include "base/files/file.h"
#include "coordinator/plan/disk_estimate.h"
#include "coordinator/plan/job_specs.h"

#include <math.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* The estimate may be too high by this much. A disk that fills later only pauses the run. */
#define NEEDED_SHARE 0.85

struct disk {
    double free_bytes;
    dev_t device;
};

/* Some file systems report no size. */
static struct disk disk_of(const char *folder)
{
    struct statvfs space;
    struct stat info;
    if (statvfs(folder, &space) != 0 || space.f_blocks == 0 || stat(folder, &info) != 0)
        return (struct disk){INFINITY, 0};
    return (struct disk){(double)space.f_bavail * (double)space.f_frsize, info.st_dev};
}

/* Jobs of this run whose artifacts are still stored, or with `any_run`, of any on its corpus. */
static double done_jobs(const struct run *run, struct database *db, const char *stage, bool any_run)
{
    return (double)sql_run(
        db,
        "SELECT count(*) FROM runs CROSS JOIN jobs INDEXED BY jobs_by_state ON run = runs.id "
        "WHERE jobs.state = 'done' AND jobs.stage = ? AND collected_at IS NULL AND (run = ? OR "
        "(? AND json_extract(recipe, '$.corpus') IS nullif(?, '')))",
        SQL_TEXT(stage), SQL_INT(run->id), SQL_INT(any_run),
        SQL_TEXT(json_get_text(run->recipe, "corpus")));
}

/* Of a stage that is partly done, little may be left, so it counts for nothing. */
static struct disk_estimate still_needed(const struct run *run, struct database *db)
{
    struct disk_estimate e = disk_estimate_of(&run->plan, run->accelerated != ON_CPU);
    double shards = MAX(per_shard(&run->plan), 1);
    e.features *= MAX(1 - done_jobs(run, db, "features", true) / shards, 0);
    e.gmm *= done_jobs(run, db, "mono", true) == 0;
    e.egs *= done_jobs(run, db, "egs", true) == 0;
    e.nnet *= done_jobs(run, db, "nnet", false) == 0;
    e.alignments *= done_jobs(run, db, "align", false) == 0;
    if (done_jobs(run, db, "decode", false) > 0)
        e.features = e.alignments = 0;
    e.outputs *= !path_exists(run->out, "textgrids");
    return e;
}

struct size_text {
    char text[32];
};

static struct size_text size_text(double bytes)
{
    struct size_text size;
    double amount = bytes < 1e9 ? bytes / 1e6 : bytes / 1e9;
    snprintf(size.text, sizeof size.text, "%.*f %s", amount < 10, amount,
             bytes < 1e9 ? "MB" : "GB");
    return size;
}

static int require_room(const char *folder, struct disk disk, double bytes, const char *remedy,
                        struct error *err)
{
    if (NEEDED_SHARE * bytes <= disk.free_bytes)
        return 0;
    return fail(err, FAULT_DISK_FULL,
                "No space left for this run: it needs about %s more on the disk of %s, which has "
                "%s free. Free some space ('drover gc' frees that of old runs), or %s",
                size_text(bytes).text, folder, size_text(disk.free_bytes).text, remedy);
}

int disk_space_check(struct run *run, struct database *db, struct error *err)
{
    if (run->plan.training.facts.seconds + plan_test_sum(&run->plan, "seconds") == 0)
        return 0;
    struct disk_estimate e = still_needed(run, db);
    double stored = e.features + e.gmm + e.egs + e.nnet + e.alignments;
    if (stored + e.outputs > 0)
        json_object_set_new(run->progress, "disk",
                            json_sprintf("Disk needed: about %s for artifacts and %s for outputs.",
                                         size_text(stored).text, size_text(e.outputs).text));
    struct disk store = disk_of(run->store);
    struct disk out = disk_of(run->out);
    return require_room(run->store, store, stored + (store.device == out.device ? e.outputs : 0),
                        "use a larger disk: through OUT, or a coordinator's --store", err) ||
                   require_room(run->out, out, e.outputs, "put OUT on a larger disk", err)
               ? -1
               : 0;
}
