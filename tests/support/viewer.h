/* A running web monitor, and ways to ask it. */
#ifndef DROVER_TESTS_SUPPORT_VIEWER_H
#define DROVER_TESTS_SUPPORT_VIEWER_H

#include "tests/support/browser.h"

/* Text that a page must show as it is. */
#define MARKUP "<img src=x onerror=alert(1)>"
#define SHOWS(text) "document.body?.innerText.includes(`" text "`)"

struct viewer {
    pid_t pid;
    const char *site;  /* http://HOST:PORT */
    const char *token; /* token=TOKEN */
};

/* Starts a drover command that prints a monitor's address. */
struct viewer viewer_start(const char *const *arguments);

/* The body, and then the status. `options` are curl's. */
const char *viewer_fetch(const struct viewer *viewer, const char *options, const char *path);
/* The same with the token, for a path that has a "?". */
const char *viewer_ask(const struct viewer *viewer, const char *path);

struct browser viewer_open(const struct viewer *viewer);
/* Awaits an expression, and fails the test if the page reports trouble or took text for markup. */
void viewer_await(struct browser *browser, const char *awaited);
/* Clicks a tab first. */
void viewer_go_to(struct browser *browser, const char *view, const char *awaited);

#endif
