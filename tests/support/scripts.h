/* Shell scripts that run the program with a stored model, and so train nothing. */
#ifndef DROVER_TESTS_SUPPORT_SCRIPTS_H
#define DROVER_TESTS_SUPPORT_SCRIPTS_H

/* Fails the test unless every command succeeds. The script starts in a scratch folder of that name,
 * which has the corpus c/ of two recordings (s0/u00 and s0/u01), its lexicon `lex` and its model
 * `m`.
 *
 *   exits STATUS ARGUMENT...              runs drover, with its output in `log`
 *   align STATUS CORPUS OUT [OPTION...]   the same for aligning, with any $ALIGN_OPTIONS
 *   $G                                    the first recording's TextGrid in out/ */
void in_folder(const char *name, const char *script);

#endif
