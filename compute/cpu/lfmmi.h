/* The CPU's LF-MMI operations. */
#ifndef DROVER_COMPUTE_CPU_LFMMI_H
#define DROVER_COMPUTE_CPU_LFMMI_H

#include "compute/lfmmi.h"

extern const struct lfmmi_ops CPU_LFMMI_OPS;

#endif
