#include "graph/fst/determinize.h"

#include <fst/determinize.h>
#include <fst/encode.h>
#include <fst/minimize.h>

fst::StdVectorFst determinize(const fst::StdVectorFst &in)
{
    // Weights this close count as equal. OpenFst's default of a thousandth adds up along a path.
    constexpr float DELTA = 1e-5F;
    fst::StdVectorFst out;
    fst::Determinize(in, &out, fst::DeterminizeOptions<fst::StdArc>(DELTA));
    if (out.Properties(fst::kError, false) != 0)
        return out;
    // As an acceptor of whole arcs, so that no weight or output is moved.
    fst::EncodeMapper<fst::StdArc> mapper(fst::kEncodeLabels | fst::kEncodeWeights, fst::ENCODE);
    fst::Encode(&out, &mapper);
    fst::internal::AcceptorMinimize(&out);
    fst::Decode(&out, mapper);
    return out;
}
