/* Apart from the rest of the shim, because these templates are slow to compile. */
#include <fst/determinize.h>
#include <fst/encode.h>
#include <fst/minimize.h>

#include "graph/fst/shim.h"

namespace
{
// Weights this close count as equal. OpenFst's default of a thousandth adds up along a path.
constexpr float DELTA = 1e-5F;
} // namespace

transducer *transducer_determinize(const transducer *t, error *err)
{
    return shim::make("determinizing", err, [&](fst::StdVectorFst &out) {
        fst::Determinize(t->fst, &out, fst::DeterminizeOptions<fst::StdArc>(DELTA));
        if (out.Properties(fst::kError, false) != 0)
            return;
        // As an acceptor of whole arcs, so that no weight or output is moved.
        fst::EncodeMapper<fst::StdArc> mapper(fst::kEncodeLabels | fst::kEncodeWeights,
                                              fst::ENCODE);
        fst::Encode(&out, &mapper);
        fst::internal::AcceptorMinimize(&out);
        fst::Decode(&out, mapper);
    });
}
