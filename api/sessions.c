#include "api/sessions.h"

static void empty(struct session *session)
{
    pass_free(session->pass);
    int8_pass_free(session->int8_pass);
    numbers_free(&session->numbers);
    backend_close(session->backend);
    *session = (struct session){0};
}

static int open_gpu(struct session *session, struct error *err)
{
    if (session->backend)
        return 0;
    session->backend = backend_open_cuda(0, err);
    return session->backend ? backend_self_test(session->backend, err) : -1;
}

int sessions_open(struct sessions *sessions, enum drover_device device, struct error *err)
{
    *sessions =
        (struct sessions){device, PTHREAD_MUTEX_INITIALIZER, .gpu_lock = PTHREAD_MUTEX_INITIALIZER};
    return device == DROVER_DEVICE_GPU ? open_gpu(&sessions->gpu, err) : 0;
}

void sessions_close(struct sessions *sessions)
{
    empty(&sessions->gpu);
    while (sessions->idle) {
        struct session *session = sessions->idle;
        sessions->idle = session->next_idle;
        empty(session);
        free(session);
    }
}

static void take_cpu(struct sessions *sessions, struct session **taken)
{
    pthread_mutex_lock(&sessions->idle_lock);
    struct session *session = sessions->idle;
    sessions->idle = session ? session->next_idle : NULL;
    pthread_mutex_unlock(&sessions->idle_lock);
    *taken = session ? session : mem_alloc(1, sizeof *session);
    if (!(*taken)->backend)
        (*taken)->backend = backend_open_cpu();
}

int sessions_take(struct sessions *sessions, size_t utterances, struct session **taken,
                  struct error *err)
{
    bool needs_gpu = sessions->device == DROVER_DEVICE_GPU;
    if (needs_gpu || (sessions->device == DROVER_DEVICE_AUTO && utterances > 1)) {
        pthread_mutex_lock(&sessions->gpu_lock);
        *taken = &sessions->gpu;
        if (!sessions->lacks_gpu && open_gpu(*taken, err) == 0)
            return 0;
        if (needs_gpu)
            return -1;
        sessions->lacks_gpu = true;
        sessions_give_back(sessions, *taken, true);
        *taken = NULL;
    }
    take_cpu(sessions, taken);
    return 0;
}

void sessions_give_back(struct sessions *sessions, struct session *session, bool has_failed)
{
    if (!session)
        return;
    if (has_failed)
        empty(session);
    if (session == &sessions->gpu) {
        pthread_mutex_unlock(&sessions->gpu_lock);
        return;
    }
    pthread_mutex_lock(&sessions->idle_lock);
    session->next_idle = sessions->idle;
    sessions->idle = session;
    pthread_mutex_unlock(&sessions->idle_lock);
}
