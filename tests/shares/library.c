#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

void *library_churn(void *rounds) {
    for (volatile unsigned long left = (unsigned long)rounds; left > 0; left--) {}
    return 0;
}

void library_churn_on_a_thread(void *rounds) {
    pthread_t thread;
    pthread_create(&thread, 0, library_churn, rounds);
    pthread_join(thread, 0);
}

#ifdef EARLY
static sem_t asked, done;
static void *job;

static void *serve(void *unused) {
    for (; sem_wait(&asked) == 0; sem_post(&done)) library_churn(job);
    return unused;
}

// As OpenBLAS does, this starts a worker before any constructor of the program has run.
__attribute__((constructor)) static void start(void) {
    pthread_t thread;
    sem_init(&asked, 0, 0);
    sem_init(&done, 0, 0);
    pthread_create(&thread, 0, serve, 0);
}

void library_churn_in_pool(void *rounds) {
    job = rounds;
    sem_post(&asked);
    sem_wait(&done);
}
#endif

void *library_keep(size_t bytes) {
    return memset(realloc(calloc(1, 16), bytes), 1, bytes);
}
