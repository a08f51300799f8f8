#include <fst/arcsort.h>
#include <fst/compose.h>
#include <fst/rmepsilon.h>
#include <fst/vector-fst.h>

#include <memory>
#include <sstream>
#include <stdexcept>

#include "graph/fst/shim.h"

using shim::guarded;
using shim::make;

transducer *transducer_from_arcs(const arc_list *arcs, error *err)
{
    return make("building a transducer", err, [&](fst::StdVectorFst &out) {
        for (int32_t state = 0; state < arcs->state_count; state++)
            out.SetFinal(out.AddState(), arcs->final_costs[state]);
        out.SetStart(0);
        for (size_t i = 0; i < arcs->arc_count; i++) {
            const arc &a = arcs->arcs[i];
            out.AddArc(a.from, fst::StdArc(a.input, a.output, a.cost, a.to));
        }
        fst::ArcSort(&out, fst::OLabelCompare<fst::StdArc>());
    });
}

arc_list transducer_arcs(const transducer *t, arena *arena)
{
    const fst::StdVectorFst &f = t->fst;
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

void transducer_sort_by_input(transducer *t)
{
    fst::ArcSort(&t->fst, fst::ILabelCompare<fst::StdArc>());
}

void transducer_free(transducer *t)
{
    delete t;
}

static void compose(const transducer *left, const transducer *right, fst::StdVectorFst &out)
{
    fst::StdVectorFst sorted_left = left->fst;
    fst::StdVectorFst sorted_right = right->fst;
    if (sorted_left.Properties(fst::kOLabelSorted, true) == 0)
        fst::ArcSort(&sorted_left, fst::OLabelCompare<fst::StdArc>());
    if (sorted_right.Properties(fst::kILabelSorted, true) == 0)
        fst::ArcSort(&sorted_right, fst::ILabelCompare<fst::StdArc>());
    out = fst::ComposeFst<fst::StdArc>(sorted_left, sorted_right, fst::CacheOptions(true, 0));
}

transducer *transducer_compose(const transducer *left, const transducer *right, error *err)
{
    return make("composing", err, [&](fst::StdVectorFst &out) {
        compose(left, right, out);
        fst::Connect(&out);
    });
}

// Chains of epsilons are short, so a plain queue does; the default one first analyses the graph.
transducer *transducer_compose_without_epsilons(const transducer *left, const transducer *right,
                                                error *err)
{
    return make("composing", err, [&](fst::StdVectorFst &out) {
        compose(left, right, out);
        using queue_type = fst::FifoQueue<fst::StdArc::StateId>;
        queue_type queue;
        std::vector<fst::TropicalWeight> distances;
        fst::RmEpsilon(&out, &distances, fst::RmEpsilonOptions<fst::StdArc, queue_type>(&queue));
    });
}

int transducer_write(const transducer *t, buffer *out, error *err)
{
    bool good = guarded("writing a transducer", err, [&]() -> const fst::StdVectorFst & {
        std::ostringstream stream;
        if (!t->fst.Write(stream, fst::FstWriteOptions("transducer")))
            throw std::runtime_error("it cannot be serialised");
        const std::string bytes = stream.str();
        buffer_add(out, bytes.data(), bytes.size());
        return t->fst;
    });
    return good ? 0 : -1;
}

// OpenFst's reader reserves memory for whatever counts it meets, so they are walked first. A state
// is its final weight, its number of arcs and those arcs.
static bool counts_fit(std::istream &stream, size_t size)
{
    fst::FstHeader header;
    if (!header.Read(stream, "transducer") || header.GetFlags() != 0)
        return false;
    for (int64_t state = 0; state < header.NumStates(); state++) {
        uint64_t arcs = 0;
        if (!fst::ReadType(stream.ignore(sizeof(float)), &arcs) ||
            arcs > size / sizeof(fst::StdArc))
            return false;
        stream.ignore(static_cast<std::streamsize>(arcs * sizeof(fst::StdArc)));
    }
    return header.NumStates() > 0;
}

// OpenFst's reader checks none of this, and its algorithms index by state without a bound.
static bool is_well_formed(const fst::StdVectorFst &f)
{
    auto is_state = [&](int32_t state) { return is_index(state, f.NumStates()); };
    for (int32_t state = 0; state < f.NumStates(); state++) {
        if (!f.Final(state).Member())
            return false;
        for (fst::ArcIterator<fst::StdVectorFst> it(f, state); !it.Done(); it.Next()) {
            const fst::StdArc &a = it.Value();
            if (!is_state(a.nextstate) || a.ilabel < 0 || a.olabel < 0 || !a.weight.Member())
                return false;
        }
    }
    return is_state(f.Start());
}

transducer *transducer_read(const char *bytes, size_t size, error *err)
{
    return make("reading a transducer", err, [&](fst::StdVectorFst &out) {
        std::istringstream stream(std::string(bytes, size));
        std::unique_ptr<fst::StdVectorFst> read;
        if (counts_fit(stream, size))
            read.reset(fst::StdVectorFst::Read(stream.seekg(0), fst::FstReadOptions("transducer")));
        if (!read || !is_well_formed(*read))
            throw std::runtime_error("it is malformed");
        out = *read;
    });
}
