// Finds the function that a call would have reached without the probe.
#include "route.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <atomic>

namespace {

enum State { unused, filling, ready };

struct Known {
    std::atomic<State> state;
    const void *hook, *caller;
    Route route;
};

constexpr unsigned MOST_KNOWN = 2048, MOST_TRIES = 16;
Known known[MOST_KNOWN];

// Returns the symbol as this file and its dependencies define it, unless that is the hook.
void *defined_for(const char *file, const char *name, const Dl_info &hook) {
    void *handle = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) return nullptr;
    void *real = dlsym(handle, name);
    dlclose(handle);
    Dl_info found;
    return real && dladdr(real, &found) && found.dli_fbase != hook.dli_fbase ? real : nullptr;
}

struct Search {
    unsigned skip;
    char file[PATH_MAX];
};

int next_openvino(dl_phdr_info *info, size_t, void *data) {
    auto &search = *static_cast<Search *>(data);
    if (!strstr(info->dlpi_name, "openvino") || search.skip--) return 0;
    snprintf(search.file, sizeof search.file, "%s", info->dlpi_name);
    return 1;
}

// The order is the loader's: the global scope, and then what the caller was loaded with.
// Python loads OpenVINO privately, and a process may hold two different ones.
void *find_real(const Dl_info &hook, const Dl_info &caller) {
    void *real = dlsym(RTLD_NEXT, hook.dli_sname);
    if (!real && caller.dli_fname) real = defined_for(caller.dli_fname, hook.dli_sname, hook);
    // After a tail call, the return address is in some other library.
    for (unsigned index = 0; !real; index++) {
        Search search{index, ""};
        if (!dl_iterate_phdr(next_openvino, &search)) break;
        real = defined_for(search.file, hook.dli_sname, hook);
    }
    return real;
}

const Recorder *load_recorder(const char *hooks_file, void *library) {
    // With another C++ library, such as libc++, OpenVINO's objects have another layout.
    if (!dlsym(library, "_ZN2ov12InferRequest12set_callback"
                        "ESt8functionIFvNSt15__exception_ptr13exception_ptrEEE"))
        return nullptr;
    const char *slash = strrchr(hooks_file, '/');
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%.*srecorder.so", slash ? int(slash + 1 - hooks_file) : 0,
             hooks_file);
    void *handle = dlopen(file, RTLD_NOW);
    void *start = handle ? dlsym(handle, "ovdiag_recorder") : nullptr;
    return start ? reinterpret_cast<const Recorder *(*)()>(start)() : nullptr;
}

Route look_up(const void *hook_address, const void *caller_address) {
    Dl_info hook{}, caller{}, owner{};
    const int old_errno = errno;
    dladdr(hook_address, &hook);
    dladdr(caller_address, &caller);
    Route route{hook.dli_sname ? find_real(hook, caller) : nullptr, nullptr, nullptr};
    if (!route.real) {
        // The loader would have ended the program in the same way.
        dprintf(STDERR_FILENO, "symbol lookup error: undefined symbol: %s\n", hook.dli_sname);
        _exit(127);
    }
    dladdr(route.real, &owner);
    // The handle is never closed, so the route stays valid.
    route.library = dlopen(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    const bool is_inner = caller.dli_fbase == owner.dli_fbase || caller.dli_fbase == hook.dli_fbase;
    if (route.library && !is_inner) route.recorder = load_recorder(hook.dli_fname, route.library);
    dlerror();
    errno = old_errno;
    return route;
}

}  // namespace

Route find_route(const void *caller) {
    const void *hook = __builtin_return_address(0);
    const uintptr_t first = reinterpret_cast<uintptr_t>(hook) * 31 + reinterpret_cast<uintptr_t>(caller);
    for (unsigned step = 0; step < MOST_TRIES; step++) {
        Known &entry = known[(first + step) % MOST_KNOWN];
        State state = entry.state.load(std::memory_order_acquire);
        if (state == ready && entry.hook == hook && entry.caller == caller) return entry.route;
        if (state == unused && entry.state.compare_exchange_strong(state, filling)) {
            entry.hook = hook;
            entry.caller = caller;
            entry.route = look_up(hook, caller);
            entry.state.store(ready, std::memory_order_release);
            return entry.route;
        }
    }
    return look_up(hook, caller);
}
