#ifndef DROVER_GRAPH_FST_DETERMINIZE_H
#define DROVER_GRAPH_FST_DETERMINIZE_H

#include <fst/vector-fst.h>

// Determinizes and minimizes. It has a file of its own, because its templates are slow to compile.
fst::StdVectorFst determinize(const fst::StdVectorFst &in);

#endif
