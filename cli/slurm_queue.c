#include "cli/slurm_queue.h"

#include "base/system/process.h"
#include "worker/shell.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

void slurm_clean_environment(void)
{
    static const char pattern[] =
        "@(SQUEUE_*|SCANCEL_*|SBATCH_WAIT|SBATCH_ARRAY_INX|SLURM_MEM_PER_*|SLURM_CPUS_*)";
    SCOPED_FREE word_list names = {0};
    SCOPED(arena_free) struct arena text = {0};
    for (char **entry = environ; *entry; entry++)
        vector_push(&names, arena_printf(&text, "%.*s", (int)strcspn(*entry, "="), *entry));
    for (size_t i = 0; i < names.count; i++) {
        if (fnmatch(pattern, names.items[i], FNM_EXTMATCH) == 0)
            unsetenv(names.items[i]);
    }
}

/* As sbatch takes them: from its last such option, or else from its variable. */
static const char *chosen_clusters(const word_list *options)
{
    const char *clusters = getenv("SBATCH_CLUSTERS");
    for (size_t i = 0; i < options->count; i++) {
        const char *word = options->items[i];
        const char *next = i + 1 < options->count ? options->items[i + 1] : "";
        if (strncmp(word, "-M", strlen("-M")) == 0)
            clusters = word[2] ? word + 2 : next;
        else if (strncmp(word, "--cluster", strlen("--cluster")) == 0 &&
                 word[strlen("--cluster")] != '-')
            clusters = strchr(word, '=') ? strchr(word, '=') + 1 : next;
    }
    return clusters ? clusters : "";
}

/* Adds this user's jobs that one of squeue's filters selects. Without --all it would leave out
 * hidden partitions. The headings stay on, since they name the cluster of the lines below them. */
static int add_listed(json_t *jobs, const char *clusters, const char *filter, const char *value,
                      struct error *err)
{
    char user[32];
    snprintf(user, sizeof user, "%u", (unsigned)geteuid());
    const char *argv[] = {"squeue",
                          "--all",
                          "--format=%i",
                          "--states=PD,CF,R,S",
                          "--user",
                          user,
                          filter,
                          value,
                          *clusters ? "--clusters" : NULL,
                          clusters,
                          NULL};
    SCOPED(buffer_free) struct buffer output = {0};
    int status = process_run(argv, "", &output, err);
    const char *cluster = clusters;
    for (char *rest = output.data; rest;) {
        const char *line = strsep(&rest, "\n");
        if (strncmp(line, "CLUSTER: ", strlen("CLUSTER: ")) == 0)
            cluster = line + strlen("CLUSTER: ");
        else if (isdigit((unsigned char)*line))
            json_set_text(jobs, line, cluster);
    }
    return status;
}

/* A new {CLUSTER: "ID,ID"} of the jobs that are not in `except`. */
static json_t *group_by_cluster(json_t *jobs, const json_t *except)
{
    json_t *groups = json_object();
    json_each_key (id, jobs) {
        const char *ids = json_get_text(groups, json_get_text(jobs, id));
        if (!json_object_get(except, id))
            json_object_set_new(groups, json_get_text(jobs, id),
                                json_sprintf("%s%s%s", ids, *ids ? "," : "", id));
    }
    return groups;
}

json_t *slurm_list(const char *name, const word_list *options, json_t *known, struct error *err)
{
    json_auto_t *jobs = json_object();
    if (add_listed(jobs, chosen_clusters(options), "--name", name, err))
        return NULL;
    /* A site may rename or route a job, so none is taken to have ended until its id is gone too. */
    json_auto_t *missing = group_by_cluster(known, jobs);
    json_each_key (cluster, missing) {
        /* Asked for one job that Slurm has forgotten, squeue fails. */
        if (add_listed(jobs, cluster, "--jobs", json_get_text(missing, cluster), err) &&
            !strstr(err->message, "Invalid job id"))
            return NULL;
    }
    return json_incref(jobs);
}

char *slurm_submit(const char *name, const word_list *options, const word_list *command,
                   json_t *jobs, struct error *err)
{
    SCOPED(buffer_free) struct buffer script = {0};
    buffer_add_text(&script, "#!/bin/sh\nexec");
    for (size_t i = 0; i < command->count; i++) {
        buffer_add_text(&script, " ");
        shell_quote(&script, command->items[i]);
    }
    buffer_add_text(&script, "\n");
    const char *last[] = {"--parsable", "--no-requeue", "--job-name", name, NULL};
    SCOPED_FREE const char **argv = mem_alloc(1 + options->count + COUNT_OF(last), sizeof *argv);
    argv[0] = "sbatch";
    for (size_t i = 0; i < options->count; i++)
        argv[1 + i] = options->items[i];
    memcpy(argv + 1 + options->count, last, sizeof last);
    SCOPED(buffer_free) struct buffer output = {0};
    if (process_run(argv, script.data, &output, err))
        return NULL;
    /* The last line is ID or ID;CLUSTER. A site's wrapper may print others before it. */
    char *answer = NULL;
    for (char *rest = output.data; rest;) {
        char *line = strsep(&rest, "\n");
        answer = isdigit((unsigned char)*line) ? line : answer;
    }
    char *id = answer ? mem_strdup(strsep(&answer, ";")) : NULL;
    if (id)
        json_set_text(jobs, id, answer ? answer : "");
    else
        error_set(err, FAULT_SYSTEM, "sbatch gave no job id; make sure that it obeys --parsable");
    return id;
}

int slurm_cancel_pending(const char *name, json_t *jobs, struct error *err)
{
    char user[32];
    snprintf(user, sizeof user, "%u", (unsigned)geteuid());
    json_auto_t *groups = group_by_cluster(jobs, NULL);
    SCOPED(buffer_free) struct buffer output = {0};
    int status = 0;
    /* scancel takes one cluster at a time. By name, it does not fail on a job that has just
     * started. */
    json_each_key (cluster, groups) {
        const char *argv[] = {"scancel",
                              "--state=PENDING",
                              "--user",
                              user,
                              "--name",
                              name,
                              *cluster ? "--clusters" : NULL,
                              cluster,
                              NULL};
        status |= process_run(argv, "", &output, err);
    }
    return status;
}
