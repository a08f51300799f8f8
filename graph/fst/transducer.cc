#include <fst/arcsort.h>
#include <fst/compose.h>

#include <sstream>
#include <stdexcept>

#include "graph/fst/determinize.h"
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

static arc_list to_arcs(const fst::StdVectorFst &f, arena *arena)
{
    if (f.Properties(fst::kError, false) != 0 || f.Start() == fst::kNoStateId)
        throw std::runtime_error("the result has no path, or is not valid");
    size_t arc_count = 0;
    for (int32_t state = 0; state < f.NumStates(); state++)
        arc_count += f.NumArcs(state);
    arc_list out = {f.NumStates(), 0, arena_new(arena, arc, arc_count),
                    arena_new(arena, float, f.NumStates())};
    // The start state and state 0 trade numbers.
    auto renumber = [&](int32_t state) {
        return state == f.Start() ? 0 : state == 0 ? f.Start() : state;
    };
    for (int32_t state = 0; state < f.NumStates(); state++) {
        out.final_costs[state] = f.Final(renumber(state)).Value();
        for (fst::ArcIterator<fst::StdVectorFst> it(f, renumber(state)); !it.Done(); it.Next()) {
            const fst::StdArc &a = it.Value();
            out.arcs[out.arc_count++] = {state, renumber(a.nextstate), a.ilabel, a.olabel,
                                         a.weight.Value()};
        }
    }
    return out;
}

static fst::StdVectorFst compose(const fst::StdVectorFst &left, const arc_list *right_arcs)
{
    fst::StdVectorFst right = from_arcs(right_arcs);
    if (right.Properties(fst::kILabelSorted, true) == 0)
        fst::ArcSort(&right, fst::ILabelCompare<fst::StdArc>());
    return fst::StdVectorFst(fst::ComposeFst<fst::StdArc>(left, right, fst::CacheOptions(true, 0)));
}

int compose_and_determinize(const arc_list *left, const arc_list *right, arena *arena,
                            arc_list *out, error *err)
{
    return guarded("composing and determinizing", err, [&] {
        fst::StdVectorFst f = compose(from_arcs(left), right);
        fst::Connect(&f);
        f = determinize(f);
        *out = to_arcs(f, arena);
    });
}

int arcs_write_openfst(const arc_list *arcs, bool sorts_by_input, buffer *out, error *err)
{
    return guarded("writing a transducer", err, [&] {
        fst::StdVectorFst f = from_arcs(arcs);
        if (sorts_by_input)
            fst::ArcSort(&f, fst::ILabelCompare<fst::StdArc>());
        std::ostringstream stream;
        if (!f.Write(stream, fst::FstWriteOptions("transducer")))
            throw std::runtime_error("it cannot be serialised");
        const std::string bytes = stream.str();
        buffer_add(out, bytes.data(), bytes.size());
    });
}
