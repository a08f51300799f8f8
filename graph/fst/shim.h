/* What the C++ files behind graph/fst/transducer.h share. */
#ifndef DROVER_GRAPH_FST_SHIM_H
#define DROVER_GRAPH_FST_SHIM_H

#include <fst/vector-fst.h>
#include <memory>
#include <stdexcept>

// Last, since its macro fail() is also a method of streams.
#include "graph/fst/transducer.h"

// OpenFst 1.8 renamed its flags, and its headers carry no version number.
#if __has_include(<fst/types.h>)
#define ERRORS_ARE_FATAL FLAGS_fst_error_fatal
#else
#define ERRORS_ARE_FATAL FST_FLAGS_fst_error_fatal
#endif

struct transducer {
    fst::StdVectorFst fst;
};

namespace shim
{

// By default OpenFst exits on an error. With that off, it marks the result and carries on.
template <typename Operation> bool guarded(const char *action, error *err, Operation operation)
{
    ERRORS_ARE_FATAL = false;
    try {
        if (operation().Properties(fst::kError, false) == 0)
            return true;
        error_set(err, FAULT_CRASHED, "OpenFst failed while %s", action);
    } catch (const std::bad_alloc &) {
        error_set(err, FAULT_OUT_OF_MEMORY, "OpenFst ran out of memory while %s", action);
    } catch (const std::exception &cause) {
        error_set(err, FAULT_CRASHED, "OpenFst failed while %s: %s", action, cause.what());
    }
    return false;
}

template <typename Fill> transducer *make(const char *action, error *err, Fill fill)
{
    std::unique_ptr<transducer> made;
    bool good = guarded(action, err, [&]() -> const fst::StdVectorFst & {
        made = std::make_unique<transducer>();
        fill(made->fst);
        if (made->fst.Start() == fst::kNoStateId)
            throw std::runtime_error("the result has no path");
        return made->fst;
    });
    return good ? made.release() : nullptr;
}

} // namespace shim

#endif
