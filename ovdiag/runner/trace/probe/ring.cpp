#include "ring.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

namespace {

constexpr uint64_t MAGIC = 0x316761696476'6f21, SLOTS = 1 << 16;
constexpr size_t MOST_TEXT_BYTES = 8000;

struct Slot {
    // One more than the slot's position, once the rest is written.
    std::atomic<uint64_t> sequence;
    Kind kind;
    // For text, its length in this slot.
    uint16_t flags;
    uint32_t pid;
    char body[sizeof(Event)];
};
static_assert(sizeof(Slot) == 64);

struct Ring {
    uint64_t magic, reader_pid;
    std::atomic<uint64_t> written, read, dropped, dropped_calls;
    uint64_t spare[2];
    Slot slots[SLOTS];
};

Ring *ring;
uint32_t pid;

void fill(uint64_t position, Kind kind, uint16_t flags, const void *body, size_t size) {
    Slot &slot = ring->slots[position % SLOTS];
    slot.kind = kind;
    slot.flags = flags;
    slot.pid = pid;
    memcpy(slot.body, body, size);
    slot.sequence.store(position + 1, std::memory_order_release);
}

}  // namespace

bool open_ring() {
    // The path names a descriptor of ovdiag. If ovdiag has died, it may be someone else's by now.
    const char *path = getenv("OVDIAG_TRACE_RING");
    struct stat facts;
    if (!path || stat(path, &facts) || facts.st_size != sizeof(Ring)) return false;
    const int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0) return false;
    // Pages that were mapped one by one would look like a leak.
    void *memory =
        mmap(nullptr, sizeof(Ring), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    close(file);
    if (memory == MAP_FAILED || static_cast<Ring *>(memory)->magic != MAGIC) return false;
    ring = static_cast<Ring *>(memory);
    const auto join = [] {
        pid = getpid();
        // Where Yama is on, this lets ovdiag's py-spy read the process without root.
        prctl(PR_SET_PTRACER, ring->reader_pid);
    };
    join();
    pthread_atfork(nullptr, nullptr, join);
    return true;
}

void emit(Kind kind, uint16_t flags, const Event &event, std::string_view text) {
    text = text.substr(0, MOST_TEXT_BYTES);
    const uint64_t slots = 1 + (text.size() + sizeof(Event) - 1) / sizeof(Event);
    uint64_t first = ring->written.load(std::memory_order_relaxed);
    do {
        // The difference is negative if `first` is out of date, and then the exchange fails.
        if (int64_t(first + slots - ring->read.load(std::memory_order_acquire)) > int64_t(SLOTS)) {
            ring->dropped++;
            ring->dropped_calls += kind == Kind::call && !(flags & FAILED);
            return;
        }
    } while (!ring->written.compare_exchange_weak(first, first + slots));
    // The first slot comes last, so that a reader finds the whole text with it.
    for (uint64_t index = 1; index < slots; index++) {
        const std::string_view part = text.substr((index - 1) * sizeof(Event), sizeof(Event));
        fill(first + index, Kind::text, part.size(), part.data(), part.size());
    }
    fill(first, kind, flags, &event, sizeof event);
}
