/* The fences that text keeps when it is copied from a web page or a chat: lines of "```", perhaps
 * with the name of a format. */
#ifndef DROVER_BASE_FILES_MARKDOWN_H
#define DROVER_BASE_FILES_MARKDOWN_H

/* Empties those lines in place, so that the others keep their numbers. */
void markdown_drop_fences(char *text);

#endif
