// The memory that all the program's processes share with ovdiag. Writing to it never waits.
// ring.py has the same layout.
#pragma once

#include <cstdint>
#include <string_view>

#include "route.h"

enum Flags : uint16_t { ASYNC = 1, FAILED = 2 };
// The flags of details say what they are about.
enum Subject : uint16_t { TENSORS, FAILED_LOAD = 2, INTRODUCTION = 4, NEW_SHAPES, QUERY, FAILED_CHANGE = 8, RECORDING = 12, OUTPUTS };

struct Event {
    uint64_t begin_ns, end_ns;
    uint64_t gap_ns, busy_ns;
    // Models and requests are numbered within their process, from 1.
    uint32_t thread, model, request;
    // The heap in KiB before a compile, after a release, or gained in a call with new shapes.
    // Recording a call's inputs has its microseconds here.
    // A dynamic model's call has its batch here, and a language model's its tokens.
    // A sample has its address in `request` and here.
    uint32_t amount;
};

// Returns false if ovdiag is not there.
bool open_ring();

// If the ring is full, the event is counted as dropped.
void emit(Kind kind, uint16_t flags, const Event &event, std::string_view text = {});
