#include "recordings.h"

#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>

#include "inspect.h"

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Each call draws a lot, and the lowest lots are kept. So the sample is spread over the whole run.
class Recording {
public:
    fs::path folder;
    const pid_t owner = getpid();
    std::mutex mutex;
    std::atomic<uint64_t> calls{0};
    // A call whose lot is above this would be dropped at once.
    std::atomic<uint32_t> highest_lot{UINT32_MAX};
    std::map<uint32_t, uintmax_t> bytes_by_lot;
    uintmax_t bytes = 0;
    const Clock::time_point begun = Clock::now();
    Clock::duration spent{};
    unsigned failures = 0;
};

namespace {

constexpr size_t MOST_FRAMES = 450, MOST_MODELS = 8, ENOUGH_FRAMES = 60;
constexpr unsigned MOST_FAILURES = 4;
// Recording takes this long, and then one part in so many of the time.
constexpr auto FREE_TIME = 150ms;
constexpr int PARTS_OF_TIME = 50;
// A slow model may answer for longer, until it has answered enough frames.
constexpr auto ANSWERING = 4s, LONGEST_ANSWERING = 10s;

uintmax_t most_bytes() {
    const char *text = getenv("OVDIAG_TRACE_BYTES");
    return text ? strtoull(text, nullptr, 10) : 0;
}

// Mixes a number's bits, and gives no two the same result.
uint32_t lot_of(uint32_t number) {
    number = (number ^ number >> 16) * 0x45d9f3bu;
    number = (number ^ number >> 16) * 0x45d9f3bu;
    return number ^ number >> 16;
}

Handle tensor_over(void *library, const void *type, const std::vector<size_t> &shape, void *memory) {
    Handle tensor;
    const std::vector<size_t> no_strides;
    call<void>(library, "_ZN2ov6TensorC1ERKNS_7element4TypeERKNS_5ShapeEPvRKNS_7StridesE", &tensor, type,
               &shape, memory, &no_strides);
    return tensor;
}

// Writes it as PORT_TYPE_SIZExSIZE.bin. Returns its size. It throws for a remote tensor.
uintmax_t write_tensor(void *library, size_t index, const Handle &tensor, const fs::path &folder) {
    const void *type = type_of(library, tensor);
    const std::string type_text = type_name(library, type);
    if (type_text == "string") throw std::runtime_error("Text cannot be recorded.");
    const char *data = data_of(library, tensor, type);
    const size_t size = byte_size(library, tensor);
    const auto &shape = shape_of(library, tensor);
    std::vector<char> packed;
    if (!call<bool>(library, "_ZNK2ov6Tensor13is_continuousEv", &tensor)) {
        // A crop of a larger picture has gaps between its rows.
        packed.resize(size);
        Handle copy = tensor_over(library, type, shape, packed.data());
        call<void>(library, "_ZNK2ov6Tensor7copy_toES0_", &tensor, &copy);
        data = packed.data();
    }
    std::string name = std::to_string(index) + "_" + type_text + "_";
    for (size_t axis = 0; axis < shape.size(); axis++) name += (axis ? "x" : "") + std::to_string(shape[axis]);
    std::ofstream file;
    file.exceptions(file.failbit | file.badbit);
    file.open(folder / (name + ".bin"), file.binary);
    file.write(data, size);
    file.close();
    return size;
}

// Writes one frame's tensors. The frame gets its name once it is whole.
template <class Tensors>
uintmax_t write_frame(void *library, const std::vector<Port> &ports, Tensors tensor_at, const fs::path &frame) {
    const fs::path draft = frame.parent_path() / "draft";
    fs::remove_all(draft);
    fs::create_directory(draft);
    uintmax_t bytes = 0;
    for (size_t index = 0; index < ports.size(); index++)
        bytes += write_tensor(library, index, tensor_at(index), draft);
    fs::rename(draft, frame);
    return bytes;
}

void keep_call(Recording &recording, uint32_t lot, void *library, const Handle &model, void *request) {
    const auto input = [&](size_t index) { return input_tensor(library, request, index); };
    auto &kept = recording.bytes_by_lot;
    recording.bytes += kept[lot] =
        write_frame(library, inputs_of(library, model), input, recording.folder / std::to_string(lot));
    while (kept.size() > MOST_FRAMES || (kept.size() && recording.bytes > most_bytes())) {
        const auto [highest, bytes] = *kept.rbegin();
        kept.erase(highest);
        recording.bytes -= bytes;
        recording.highest_lot = highest;
        fs::remove_all(recording.folder / std::to_string(highest));
    }
}

// Copies a recorded frame into the request's own tensors. Memory of ours must never be lent to it:
// a dynamic model on the CPU would go on writing the program's inputs there after it was freed.
void set_frame(void *library, const Handle &model, Handle &request, const fs::path &frame) {
    for (const auto &file : fs::directory_iterator(frame)) {
        const std::string name = file.path().stem();
        const size_t index = std::stoul(name);
        std::istringstream sizes(name.substr(name.rfind('_') + 1));
        std::vector<size_t> shape;
        for (std::string size; getline(sizes, size, 'x');) shape.push_back(std::stoul(size));
        const void *type = call<const void *>(library, PORT "16get_element_typeEv", &inputs_of(library, model).at(index));
        if (name.find("_" + type_name(library, type) + "_") == name.npos)
            throw std::runtime_error("The model takes another type than the program sends.");
        Handle tensor = input_tensor(library, &request, index);
        if (shape_of(library, tensor) != shape)
            call<void>(library, "_ZN2ov6Tensor9set_shapeERKNS_5ShapeE", &tensor, &shape);
        std::ifstream(file.path(), std::ios::binary).read(data_of(library, tensor, type), byte_size(library, tensor));
    }
}

void answer(void *library, const Handle &model, const fs::path &inputs, const fs::path &answers) {
    std::map<uint32_t, fs::path> frames;
    for (const auto &frame : fs::directory_iterator(inputs))
        if (frame.path().filename() != "draft") frames[std::stoul(frame.path().filename())] = frame;
    const auto &ports = outputs_of(library, model);
    std::ofstream names(answers / "names");
    for (const Port &port : ports) names << line("", name_of(library, port));
    names.close();
    Handle request = call<Handle>(library, "_ZN2ov13CompiledModel20create_infer_requestEv", &model);
    const auto output = [&](size_t index) {
        return output_tensor(library, &request, index);
    };
    const auto begun = Clock::now();
    uintmax_t count = 0, bytes = 0;
    for (const auto &[lot, frame] : frames) {
        set_frame(library, model, request, frame);
        call<void>(library, "_ZN2ov12InferRequest5inferEv", &request);
        bytes += write_frame(library, ports, output, answers / frame.filename());
        const auto allowed = ++count < ENOUGH_FRAMES ? LONGEST_ANSWERING : ANSWERING;
        if (Clock::now() - begun > allowed || bytes > most_bytes()) return;
    }
}

}  // namespace

std::shared_ptr<Recording> recording_for(const std::string &key) {
    // Never destroyed: the program's own destructors may run later than ours.
    static auto &known = *new std::map<std::string, std::shared_ptr<Recording>>;
    const char *folder = getenv("OVDIAG_TRACE_INPUTS");
    if (!folder) return nullptr;
    if (known.count(key)) return known[key];
    if (size_t(std::distance(fs::directory_iterator(folder), {})) >= MOST_MODELS) return nullptr;
    const auto recording = std::make_shared<Recording>();
    recording->folder = fs::path(folder) / key;
    // Only one process can make it, and none can once ovdiag has removed the folder.
    return known[key] = mkdir(recording->folder.c_str(), 0700) ? nullptr : recording;
}

bool record_call(Recording &recording, void *library, const Handle &model, void *request) {
    const uint32_t lot = lot_of(++recording.calls);
    if (lot >= recording.highest_lot || recording.owner != getpid()) return false;
    // A call never waits for another thread's.
    const std::unique_lock lock(recording.mutex, std::try_to_lock);
    const auto begun = Clock::now();
    if (!lock || recording.spent > FREE_TIME + (begun - recording.begun) / PARTS_OF_TIME) return false;
    if (!attempt([&] { keep_call(recording, lot, library, model, request); }) && ++recording.failures >= MOST_FAILURES)
        recording.highest_lot = 0;
    recording.spent += Clock::now() - begun;
    return true;
}

void answer_recorded(void *library, const Handle &model, const std::string &key) {
    const char *inputs = getenv("OVDIAG_TRACE_RECORDED"), *answers = getenv("OVDIAG_TRACE_ANSWERS");
    if (!inputs || !answers || !fs::exists(fs::path(inputs) / key)) return;
    const fs::path own = fs::path(answers) / key;
    if (mkdir(own.c_str(), 0700)) return;
    try {
        answer(library, model, fs::path(inputs) / key, own);
    } catch (const std::exception &error) {
        std::ofstream(own / "error") << error.what();
    }
}
