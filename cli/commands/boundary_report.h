/* Where an alignment's errors lie, for `drover evaluate`. A bias is the mean of the alignment's
 * times less the reference's, so it is positive for late boundaries. */
#ifndef DROVER_CLI_COMMANDS_BOUNDARY_REPORT_H
#define DROVER_CLI_COMMANDS_BOUNDARY_REPORT_H

#include "corpus/labels/boundaries.h"

/* A new array of {class, phones, start_error_ms, start_bias_ms, end_error_ms, end_bias_ms}. */
json_t *boundary_report_classes(const struct paired_labels *phones);
/* A new array of {id, label, time, edge, error_ms}, the worst first, with each place once. It
 * sorts the pairs. */
json_t *boundary_report_worst(struct paired_labels *paired);

/* These take NULL too. */
void boundary_report_print_classes(const json_t *classes);
void boundary_report_print_worst(const char *tier, const json_t *worst);

#endif
