// What the preloaded hooks and the recorder know of each other.
//
// The hooks are in every process of the program, so they need libc alone. A libstdc++ that came
// with them could be older than the one that the program brings. The recorder is loaded only
// when OpenVINO is called, and then shares OpenVINO's libstdc++.
#pragma once

#include <cstdint>

// The ring's readers know these numbers: see ring.py.
enum class Kind : uint16_t {
    core = 1, read, compile, request, call, release, details, place, callback, sample, text
};

// A call's start, and how its thread spent the time since its last call of OpenVINO.
struct Begun {
    uint64_t at_ns, gap_ns, busy_ns;
    uint32_t heap_kib;
};

// The arguments of a call that reads or compiles a model. Those that it does not take are null.
// Strings and paths are in either ABI.
struct Loading {
    const void *core, *model, *path, *device, *config, *context;
    // A model in memory, as its text and its weights. Or the path of the weights.
    const void *text, *weights;
    // What is imported: a stream or a tensor.
    const void *stream, *blob;
};

// Stands for any object that OpenVINO returns. The copy constructor makes the compiler pass the
// caller's memory on. It has no definition, so a compiler that made a copy would fail to link.
struct Returned {
    Returned(const Returned &);
    void *words[2];
};

// The overload that the program called. It can be called with other arguments.
struct Overload {
    Returned (*call)(void *function, const Loading &loading);
    void *function;
};

// `library` is the handle of the OpenVINO that was called. Only `load` throws.
struct Recorder {
    Begun (*begin)(Kind kind);
    // Makes the real call, with any change that ovdiag tries. What that throws is passed on.
    Returned (*load)(void *library, Kind kind, Overload overload, const Loading &loading);
    void (*made_core)(Begun begun);
    void (*made_request)(void *library, Begun begun, const void *model, void *request);
    void (*begin_call)(void *library, void *request, bool is_async);
    void (*end_call)(const void *request);
    void (*queried)(const void *device, const void *property);
    void (*wrap_callback)(const void *request, void *callback);
    void (*notice_releases)();
};

struct Route {
    // OpenVINO's own function.
    void *real;
    void *library;
    // Null for a call that OpenVINO makes itself, and when nothing can be recorded.
    const Recorder *recorder;
};

// Only a hook may call this: the hook's own name is the name that is looked up.
__attribute__((noinline)) Route find_route(const void *caller);
#define ROUTE find_route(__builtin_return_address(0))

template <class Result, class... Arguments>
inline Result call_real(const Route &route, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(route.real)(arguments...);
}

#define EXPORTED __attribute__((visibility("default")))
