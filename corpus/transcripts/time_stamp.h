/* Times as transcripts write them. Each function returns the end of what it finds at the very start
 * of the text, or NULL. */
#ifndef DROVER_CORPUS_TRANSCRIPTS_TIME_STAMP_H
#define DROVER_CORPUS_TRANSCRIPTS_TIME_STAMP_H

/* A clock's time, such as 1:02, 00:01:02,500 or 00:01:02-5; or seconds, such as 62.5 or 62s. */
const char *time_stamp_parse(const char *text, double *seconds);
/* Two of those, with an arrow or a dash between them, or a comma after a clock's fraction. */
const char *time_range_parse(const char *text, double *start, double *end);

#endif
