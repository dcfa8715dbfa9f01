// Turns the hooks' calls into events. It judges nothing, and it is silent when anything fails.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <mutex>
#include <sstream>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "changes.h"
#include "copies.h"
#include "inspect.h"
#include "recordings.h"
#include "ring.h"
#include "sampling.h"
#include "tokens.h"

namespace {

constexpr uint64_t FIRST_FEW = 16, NOTABLE_CALLBACK_NS = 500'000, SECOND_NS = 1'000'000'000;
constexpr size_t FEW_OBJECTS = 256, MOST_FILES = 64, MOST_SHAPES = 4096;

// An object of the program's, which the probe watches but does not keep alive.
struct Watched {
    Watched(const Handle &handle, uint32_t number)
        : plugin(handle.plugin), object(handle.object), number(number) {}
    // The weak pointer's own code is in the plugin, which must stay loaded until it is gone.
    std::shared_ptr<void> plugin;
    std::weak_ptr<void> object;
    uint32_t number;
};

struct Model : Watched {
    using Watched::Watched;
    std::atomic<uint64_t> requests{0}, calls{0};
    // A forked child introduces the models that it has inherited.
    std::atomic<uint32_t> introduced_by{0};
    std::string description, key;
    // Its inputs are recorded by the first process that calls it, which may be a forked one.
    std::shared_ptr<Recording> recording;
    // False for a static model, and for tensors that cannot be read.
    std::atomic<bool> has_free_sizes{false};
    // Set for a language model. Its shapes change with every token, so they are not noted.
    std::optional<TokenInputs> token_inputs;
    // The hashes of the shapes that it was fed.
    std::unordered_set<size_t> shapes;
    // While AUTO still compiles for the device that it chose: when to ask for the device again.
    std::atomic<uint64_t> look_again_ns{UINT64_MAX};
};

// A request's call. Its callback ends an async one.
struct Flight {
    std::mutex mutex;
    Event event{};
    // Shapes that the model has not had before, and the heap before their call.
    std::string new_shapes;
    uint32_t heap_kib = 0;
};

struct Request : Watched {
    using Watched::Watched;
    std::shared_ptr<Model> model;
    std::shared_ptr<Flight> flight = std::make_shared<Flight>();
    size_t known_tokens = 0;
};

template <class Entry>
struct Table {
    std::unordered_map<const void *, std::shared_ptr<Entry>> entries;
    size_t swept_size = 0;

    // A program may leak a million requests, so a large table is swept only when it has doubled.
    std::vector<std::shared_ptr<Entry>> take_released() {
        std::vector<std::shared_ptr<Entry>> released;
        if (entries.size() > FEW_OBJECTS && entries.size() < 2 * swept_size) return released;
        for (auto each = entries.begin(); each != entries.end();) {
            const bool is_released = each->second->object.expired();
            if (is_released) released.push_back(std::move(each->second));
            each = is_released ? entries.erase(each) : std::next(each);
        }
        swept_size = entries.size();
        return released;
    }
};

struct Read {
    std::weak_ptr<void> graph;
    Source source;
};

struct State {
    // Never held while OpenVINO or the program runs.
    std::mutex mutex;
    Table<Model> models;
    Table<Request> requests;
    // Where each ov::Model was read from.
    std::unordered_map<const void *, Read> reads;
    // The different compiles of each name, in the order of their first.
    std::unordered_map<std::string, std::vector<std::string>> compiles;
    std::atomic<uint32_t> numbers{0}, generation{1};
    std::atomic<uint64_t> loads[size_t(Kind::request)]{}, failed_loads{0}, queries{0};
};
// Never destroyed: the program's own destructors may run later than ours.
State &state = *new State;

struct Thread {
    uint32_t id, generation;
    // When its last call of OpenVINO ended.
    uint64_t at_ns, cpu_ns;
    long sleeps;
    // A blocking call that has not returned. If another call follows, it has thrown.
    Event open_call;
    bool has_new_shapes;
    // Set if the outputs of that call are to be looked at.
    void *outputs_library;
};
thread_local Thread thread;

uint64_t clock_ns(clockid_t clock = CLOCK_MONOTONIC) {
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1'000'000'000ull + time.tv_nsec;
}

long count_sleeps() {
    rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) ? -1 : usage.ru_nvcsw;
}

uint32_t heap_kib() {
    char text[128] = "";
    const int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    const bool was_read = read(file, text, sizeof text - 1) > 0;
    close(file);
    unsigned long resident, shared;
    if (!was_read || sscanf(text, "%*u %lu %lu", &resident, &shared) != 2) return 0;
    return (resident - shared) * (sysconf(_SC_PAGESIZE) >> 10);
}

// Details cost time, so they are read at first and then ever more seldom.
bool is_sampled(uint64_t count) { return count <= FIRST_FEW || !(count & (count - 1)); }

Begun enter() {
    if (thread.generation != state.generation) {
        thread = {uint32_t(syscall(SYS_gettid)), state.generation, 0, 0, 0, {}, false};
        sample_this_thread();
    }
    if (thread.open_call.begin_ns) emit(Kind::call, FAILED, thread.open_call);
    thread.open_call = {};
    Begun begun{clock_ns(), 0, 0, 0};
    if (thread.at_ns) {
        begun.gap_ns = begun.busy_ns = begun.at_ns - thread.at_ns;
        // A thread that never slept was busy, even while it waited for a core.
        if (count_sleeps() != thread.sleeps)
            begun.busy_ns = std::min(begun.gap_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) - thread.cpu_ns);
    }
    return begun;
}

void leave() {
    thread.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    thread.sleeps = count_sleeps();
    thread.at_ns = clock_ns();
}

Event event_of(const Begun &begun, uint64_t end_ns, uint32_t model, uint32_t request = 0) {
    return {begun.at_ns, end_ns, begun.gap_ns, begun.busy_ns, thread.id, model, request, 0};
}

void emit_place(Kind kind, const Event &event) {
    emit(Kind::place, uint16_t(kind), event, describe_stack());
}

template <class Entry>
std::shared_ptr<Entry> find(Table<Entry> &table, const void *handle) {
    const std::lock_guard lock(state.mutex);
    const auto found = table.entries.find(static_cast<const Handle *>(handle)->object.get());
    const bool is_there = found != table.entries.end() && !found->second->object.expired();
    return is_there ? found->second : nullptr;
}

template <class Entry>
void remember(Table<Entry> &table, const Handle &handle, std::shared_ptr<Entry> entry) {
    const std::lock_guard lock(state.mutex);
    // Whatever had this address is destroyed outside the lock.
    table.entries[handle.object.get()].swap(entry);
}

void notice_releases() {
    std::unique_lock lock(state.mutex);
    const auto models = state.models.take_released();
    const auto requests = state.requests.take_released();
    lock.unlock();
    // No other call follows the last one that has thrown.
    for (const auto &request : requests)
        if (request->number == thread.open_call.request)
            emit(Kind::call, FAILED, std::exchange(thread.open_call, {}));
    for (const auto &model : models) {
        const uint64_t now_ns = clock_ns();
        emit(Kind::release, 0, {now_ns, now_ns, 0, 0, thread.id, model->number, 0, heap_kib()});
    }
}

void emit_details(Subject subject, uint32_t model, const std::string &lines, uint32_t amount = 0) {
    const uint64_t now_ns = clock_ns();
    emit(Kind::details, subject, {now_ns, now_ns, 0, 0, thread.id, model, 0, amount}, lines);
}

void introduce(Model &model) {
    if (model.introduced_by.exchange(state.generation) != state.generation)
        emit_details(INTRODUCTION, model.number, model.description);
}

// Returns what names this model in every start of the program, whatever ovdiag has changed.
std::string key_of(const std::string &description) {
    std::istringstream lines(description);
    std::string file, name, telling;
    for (std::string key, value; getline(lines, key, '\t') && getline(lines, value);) {
        if (key == "file") file = value;
        if (key == "is.NETWORK_NAME") name = value;
        if (key == "device" || key.rfind("input.", 0) == 0) telling += value;
    }
    name = short_name(file.empty() ? name : file);
    const std::lock_guard lock(state.mutex);
    if (state.compiles.size() >= MOST_FILES && !state.compiles.count(name)) return "";
    auto &known = state.compiles[name];
    const size_t place = std::find(known.begin(), known.end(), telling + file) - known.begin();
    if (place == known.size() && place < MOST_FILES) known.push_back(telling + file);
    return std::to_string(std::hash<std::string>{}(name)) + "-" + std::to_string(place);
}

std::shared_ptr<Model> add_model(void *library, const Handle &handle, std::string description) {
    auto model = std::make_shared<Model>(handle, ++state.numbers);
    const std::string own = describe_model(library, handle);
    model->key = key_of(description + own);
    model->description = line("key", model->key) + description + own;
    for (size_t at = own.find(".shape\t"); at != own.npos; at = own.find(".shape\t", at + 1))
        if (own.find_first_of("?.", at + 1) < own.find('\n', at)) model->has_free_sizes = true;
    attempt([&] { model->token_inputs = token_inputs(library, handle); });
    if (model->token_inputs) {
        model->has_free_sizes = false;
        model->description += line("generates", model->token_inputs->sequences < 0 ? "stateful" : "paged");
    }
    if (!model->key.empty()) attempt([&] { answer_recorded(library, handle, model->key); });
    introduce(*model);
    remember(state.models, handle, model);
    return model;
}

const std::shared_ptr<void> &graph_at(const void *model) {
    return *static_cast<const std::shared_ptr<void> *>(model);
}

void remember_read(const void *model, const Source &source) {
    const std::lock_guard lock(state.mutex);
    if (state.reads.size() >= MOST_FILES) state.reads.clear();
    state.reads[graph_at(model).get()] = {graph_at(model), source};
}

Source source_of(const Loading &loading) {
    std::error_code error;
    if (loading.path) return {std::filesystem::absolute(characters(loading.path), error).string(), ""};
    if (!loading.model) return {};
    const std::lock_guard lock(state.mutex);
    const auto found = state.reads.find(graph_at(loading.model).get());
    return found == state.reads.end() || found->second.graph.expired() ? Source{} : found->second.source;
}

Begun begin(Kind kind) {
    notice_releases();
    const uint32_t kib = kind == Kind::compile ? heap_kib() : 0;
    Begun begun = enter();
    begun.heap_kib = kib;
    return begun;
}

void tell_step(Kind kind, const Event &event) {
    emit(kind, 0, event);
    if (is_sampled(++state.loads[size_t(kind)])) emit_place(kind, event);
    leave();
}

void made_core(Begun begun) { tell_step(Kind::core, event_of(begun, clock_ns(), 0)); }

// A read or a compile that is under way.
struct Load {
    void *library;
    Kind kind;
    Begun begun;
    Loading loading;
    Source source;
};

void loaded(const Load *load, const Change *change, const void *result) {
    Event event = event_of(load->begun, clock_ns(), 0);
    const Loading &loading = change ? change->loading : load->loading;
    const Source &source = change ? change->source : load->source;
    if (load->kind == Kind::read) remember_read(result, source);
    if (load->kind == Kind::compile) {
        const auto &compiled = *static_cast<const Handle *>(result);
        std::string lines = line("file", source.file) + line("replacement", source.replacement) +
                            describe_loading(load->library, loading, compiled) + describe_variables();
        if (change) lines += change->describe_properties(compiled);
        // A language model is large, and GenAI has changed it, so its own file serves.
        bool is_language = false;
        attempt([&] { is_language = token_inputs(load->library, compiled).has_value(); });
        if (load->loading.path) lines += line("copy", source.file);
        else if (!is_language || source.file.empty()) lines += copy_once(load->library, loading, compiled, lines);
        event.model = add_model(load->library, compiled, lines)->number;
        event.amount = load->begun.heap_kib;
    }
    tell_step(load->kind, event);
}

void failed_to_load(Subject subject, const Load *load, const Loading *loading, const char *error) {
    if (++state.failed_loads <= FIRST_FEW) {
        const std::string device = loading->device ? characters(loading->device) : "";
        emit_details(subject, 0, line("file", load->source.file) + line("device", device) + line("error", error));
    }
    leave();
}

// A framework asks so for the device that it was told to use.
void queried(const void *device, const void *property) {
    if (characters(property) == std::string_view("AVAILABLE_DEVICES") && ++state.queries <= FIRST_FEW)
        emit_details(QUERY, 0, line("device", characters(device)));
}

// Returns the batch of a model with free sizes, and notes shapes that are new to it.
uint32_t look_at_shapes(void *library, Request &request, void *handle) {
    Model &model = *request.model;
    const Handle compiled{model.object.lock(), model.plugin};
    if (!compiled.object) return 0;
    std::vector<size_t> sizes;
    try {
        sizes = fed_sizes(library, compiled, handle);
    } catch (...) {
        // As for a batch of separate tensors. Throwing in every call would be slow.
        if (model.calls > FIRST_FEW && model.has_free_sizes.exchange(false))
            emit_details(TENSORS, model.number, line("unread", "YES"));
        return 0;
    }
    const std::string_view bytes(reinterpret_cast<char *>(sizes.data()), sizes.size() * sizeof(size_t));
    std::unique_lock lock(state.mutex);
    if (model.shapes.size() < MOST_SHAPES && model.shapes.insert(std::hash<std::string_view>{}(bytes)).second) {
        lock.unlock();
        const std::lock_guard own(request.flight->mutex);
        request.flight->new_shapes = describe_sizes(sizes);
        request.flight->heap_kib = heap_kib();
        thread.has_new_shapes = true;
    }
    return sizes.size() > 1 && sizes[0] ? sizes[1] : 1;
}

void tell_new_shapes(Flight &flight, uint32_t model) {
    const std::lock_guard lock(flight.mutex);
    if (flight.new_shapes.empty()) return;
    const uint32_t kib = std::max(heap_kib(), flight.heap_kib) - flight.heap_kib;
    emit_details(NEW_SHAPES, model, std::exchange(flight.new_shapes, {}), kib);
}

void look_at_call(void *library, Model &model, void *handle, const Event &event) {
    const Handle compiled{model.object.lock(), model.plugin};
    if (compiled.object) {
        const std::string device = describe_device(library, compiled);
        const bool stands_in = device.find("EXECUTION_DEVICES\t(") != device.npos;
        model.look_again_ns = stands_in ? event.begin_ns + SECOND_NS : UINT64_MAX;
        emit_details(TENSORS, model.number, describe_tensors(library, compiled, handle) + device);
    }
    emit_place(Kind::call, event);
}

void call_back(const Callback &theirs, std::exception_ptr error, uint32_t model) {
    const uint64_t begin_ns = clock_ns(), cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    theirs(error);
    const uint64_t end_ns = clock_ns(), took_ns = end_ns - begin_ns;
    if (took_ns < NOTABLE_CALLBACK_NS) return;
    const uint64_t busy_ns = std::min(took_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
    emit(Kind::callback, 0, {begin_ns, end_ns, took_ns, busy_ns, uint32_t(syscall(SYS_gettid)), model, 0, 0});
}

Callback ending(std::shared_ptr<Flight> flight, Callback theirs) {
    return [flight = std::move(flight), theirs = std::move(theirs)](std::exception_ptr error) {
        std::unique_lock lock(flight->mutex);
        Event event = std::exchange(flight->event, {});
        lock.unlock();
        event.end_ns = clock_ns();
        if (event.begin_ns) emit(Kind::call, ASYNC | (error ? FAILED : 0), event);
        if (event.begin_ns && !error) tell_new_shapes(*flight, event.model);
        if (theirs) call_back(theirs, error, event.model);
    };
}

void made_request(void *library, Begun begun, const void *compiled, void *made) {
    const uint64_t end_ns = clock_ns();
    auto model = find(state.models, compiled);
    // It was compiled by an overload that has no hook.
    if (!model) model = add_model(library, *static_cast<const Handle *>(compiled), "");
    introduce(*model);
    const auto &handle = *static_cast<const Handle *>(made);
    const auto request = std::make_shared<Request>(handle, ++state.numbers);
    request->model = model;
    // Without a callback, nothing would tell when an async call ends.
    set_callback(library, made, ending(request->flight, {}));
    remember(state.requests, handle, request);
    const Event event = event_of(begun, end_ns, model->number, request->number);
    emit(Kind::request, 0, event);
    if (is_sampled(++model->requests)) emit_place(Kind::request, event);
    leave();
}

// Returns whether it has spent time on this call.
bool record_inputs(void *library, Model &model, void *request) {
    static const bool is_wanted = getenv("OVDIAG_TRACE_INPUTS");
    if (!is_wanted || model.key.empty() || model.token_inputs) return false;
    std::unique_lock lock(state.mutex);
    if (!model.recording && model.calls <= FIRST_FEW) attempt([&] { model.recording = recording_for(model.key); });
    const auto recording = model.recording;
    lock.unlock();
    const Handle compiled{model.object.lock(), model.plugin};
    if (!recording || !compiled.object) return false;
    const uint64_t begin_ns = clock_ns();
    if (!record_call(*recording, library, compiled, request)) return false;
    emit_details(RECORDING, model.number, "", (clock_ns() - begin_ns) / 1000);
    return true;
}

void begin_call(void *library, void *handle, bool is_async) {
    const auto request = find(state.requests, handle);
    if (!request) return;
    Model &model = *request->model;
    Begun begun = enter();
    introduce(model);
    const bool is_looked_at = is_sampled(++model.calls) || begun.at_ns > model.look_again_ns;
    if (is_looked_at) look_at_call(library, model, handle, event_of(begun, begun.at_ns, model.number));
    thread.has_new_shapes = false;
    uint32_t amount = model.has_free_sizes ? look_at_shapes(library, *request, handle) : 0;
    if (model.token_inputs)
        attempt([&] { amount = read_tokens(library, *model.token_inputs, handle, request->known_tokens); });
    if (record_inputs(library, model, handle) || is_looked_at || thread.has_new_shapes) begun.at_ns = clock_ns();
    Event event = event_of(begun, begun.at_ns, model.number, request->number);
    event.amount = amount;
    if (!is_async) {
        thread.open_call = event;
        thread.outputs_library = is_looked_at ? library : nullptr;
        return;
    }
    leave();
    const std::lock_guard lock(request->flight->mutex);
    request->flight->event = event;
}

void tell_outputs(void *library, const void *handle) {
    const auto request = find(state.requests, handle);
    if (!request) return;
    const Model &model = *request->model;
    if (const Handle compiled{model.object.lock(), model.plugin}; compiled.object)
        emit_details(OUTPUTS, model.number, describe_outputs(library, compiled, handle));
}

void end_call(const void *handle) {
    Event event = std::exchange(thread.open_call, {});
    event.end_ns = clock_ns();
    if (event.begin_ns) emit(Kind::call, 0, event);
    if (std::exchange(thread.has_new_shapes, false))
        if (const auto request = find(state.requests, handle)) tell_new_shapes(*request->flight, event.model);
    if (void *library = std::exchange(thread.outputs_library, nullptr))
        attempt([&] { tell_outputs(library, handle); });
    leave();
}

void wrap_callback(const void *handle, void *callback) {
    if (const auto request = find(state.requests, handle)) {
        auto &theirs = *static_cast<Callback *>(callback);
        theirs = ending(request->flight, std::move(theirs));
    }
}

// The program must see neither an exception of ours nor a changed errno.
template <auto function>
struct Quiet;
template <class Result, class... Arguments, Result (*function)(Arguments...)>
struct Quiet<function> {
    static Result call(Arguments... arguments) noexcept {
        struct Errno {
            const int old = errno;
            ~Errno() { errno = old; }
        } kept;
        try {
            return function(arguments...);
        } catch (...) {
            return Result();
        }
    }
};

// Each function below has one object to return, so that it is made in the caller's memory.
Returned load_with(const Load &load, const Change *change, Overload overload) {
    Returned result = change ? change->make(overload) : overload.call(overload.function, load.loading);
    Quiet<loaded>::call(&load, change, &result);
    return result;
}

Returned load(void *library, Kind kind, Overload overload, const Loading &loading) {
    Load load{library, kind, Quiet<begin>::call(kind), loading, {}};
    attempt([&] { load.source = source_of(loading); });
    Change change(library, kind, loading, load.source);
    try {
        if (change.prepare()) return load_with(load, &change, overload);
    } catch (const std::exception &error) {
        Quiet<failed_to_load>::call(FAILED_CHANGE, &load, &change.loading, error.what());
    } catch (const Missing &) {
        Quiet<failed_to_load>::call(FAILED_CHANGE, &load, &loading, "This OpenVINO lacks a function that the change needs.");
    }
    attempt([&] { change.undo(); });
    try {
        return load_with(load, nullptr, overload);
    } catch (const std::exception &error) {
        Quiet<failed_to_load>::call(FAILED_LOAD, &load, &loading, error.what());
        throw;
    }
}

}  // namespace

extern "C" EXPORTED const Recorder *ovdiag_recorder() {
    static const Recorder recorder{
        Quiet<begin>::call,        load,
        Quiet<made_core>::call,    Quiet<made_request>::call,
        Quiet<begin_call>::call,   Quiet<end_call>::call,
        Quiet<queried>::call,      Quiet<wrap_callback>::call,
        Quiet<notice_releases>::call,
    };
    static const bool is_open = open_ring() && !pthread_atfork(
        [] { state.mutex.lock(); }, [] { state.mutex.unlock(); },
        [] {
            state.generation++;
            state.mutex.unlock();
        });
    return is_open ? &recorder : nullptr;
}
