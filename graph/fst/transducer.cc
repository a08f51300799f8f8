#include <fst/arcsort.h>
#include <fst/const-fst.h>
#include <fst/vector-fst.h>

#include <sstream>
#include <stdexcept>

// Last, since its macro fail() is also a method of streams.
#include "graph/fst/transducer.h"

// OpenFst 1.8 renamed its flags, and its headers carry no version number.
#if __has_include(<fst/types.h>)
#define ERRORS_ARE_FATAL FLAGS_fst_error_fatal
#else
#define ERRORS_ARE_FATAL FST_FLAGS_fst_error_fatal
#endif

// By default OpenFst exits on an error. With that off, it marks the result and carries on.
template <typename Operation>
static int guarded(const char *action, error *err, Operation operation)
{
    ERRORS_ARE_FATAL = false;
    try {
        operation();
        return 0;
    } catch (const std::bad_alloc &) {
        error_set(err, FAULT_OUT_OF_MEMORY, "OpenFst ran out of memory while %s", action);
    } catch (const std::exception &cause) {
        error_set(err, FAULT_CRASHED, "OpenFst failed while %s: %s", action, cause.what());
    }
    return -1;
}

static fst::StdVectorFst from_arcs(const arc_list *arcs)
{
    fst::StdVectorFst out;
    for (int32_t state = 0; state < arcs->state_count; state++)
        out.SetFinal(out.AddState(), arcs->final_costs[state]);
    out.SetStart(0);
    for (size_t i = 0; i < arcs->arc_count; i++) {
        const arc &a = arcs->arcs[i];
        out.AddArc(a.from, fst::StdArc(a.input, a.output, a.cost, a.to));
    }
    fst::ArcSort(&out, fst::OLabelCompare<fst::StdArc>());
    return out;
}

static void serialise(const fst::StdFst &f, buffer *out)
{
    std::ostringstream stream;
    if (!f.Write(stream, fst::FstWriteOptions("transducer")))
        throw std::runtime_error("it cannot be serialised");
    const std::string bytes = stream.str();
    buffer_add(out, bytes.data(), bytes.size());
}

int arcs_write_openfst(const arc_list *arcs, bool sorts_by_input, buffer *out, error *err)
{
    return guarded("writing a transducer", err, [&] {
        fst::StdVectorFst f = from_arcs(arcs);
        if (sorts_by_input)
            fst::ArcSort(&f, fst::ILabelCompare<fst::StdArc>());
        serialise(f, out);
    });
}

int arcs_write_const_fst(const arc_list *arcs, buffer *out, error *err)
{
    return guarded("writing a transducer", err, [&] {
        const fst::StdConstFst f(from_arcs(arcs));
        serialise(f, out);
    });
}
