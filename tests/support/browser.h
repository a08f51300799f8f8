/* Headless Chromium, driven through its debugging pipe. It can reach the loopback alone. */
#ifndef DROVER_TESTS_SUPPORT_BROWSER_H
#define DROVER_TESTS_SUPPORT_BROWSER_H

#include <stdio.h>
#include <sys/types.h>

struct browser {
    pid_t pid;
    FILE *to, *from;
    int requests;
    const char *connection;
};

/* Skips the test where there is no Chromium. */
struct browser browser_open(const char *url);
void browser_close(struct browser *browser);

/* The value of a JavaScript expression, as a string. */
const char *browser_value(struct browser *browser, const char *expression);
/* Fails the test unless the expression becomes true. */
void browser_await(struct browser *browser, const char *expression);

#endif
