#include "inspect.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <sstream>
#include <unordered_set>
#include <vector>

#define SAVE_MODEL "_ZN2ov10save_modelERKSt10shared_ptrIKNS_5ModelEERK"
#define TYPE_CHECK "_ZN2ov12RemoteTensor10type_checkERKNS_6TensorERKSt3mapI"
#define OLD_TYPE_CHECK TYPE_CHECK "SsSt6vectorISsSaISsEESt4lessISsESaISt4pairIKSsS7_EEE"
#define NEW_TYPE_CHECK TYPE_CHECK NEW_STRING "St6vectorISA_SaISA_EESt4lessISA_ESaISt4pairIKSA_SD_EEE"

namespace {

constexpr size_t MOST_INPUTS = 16, MOST_STACK_BYTES = 2000, MOST_VALUE_BYTES = 3000;
constexpr int MOST_FRAMES = 12;
const char *const PROPERTIES[] = {
    "NETWORK_NAME", "EXECUTION_DEVICES", "PERFORMANCE_HINT", "INFERENCE_PRECISION_HINT",
    "EXECUTION_MODE_HINT", "NUM_STREAMS", "INFERENCE_NUM_THREADS", "ENABLE_CPU_PINNING",
    "OPTIMAL_NUMBER_OF_INFER_REQUESTS", "PERFORMANCE_HINT_NUM_REQUESTS", "LOADED_FROM_CACHE",
    "PERF_COUNT", "AUTO_BATCH_TIMEOUT", "GPU_QUEUE_THROTTLE",
};

const char *const OPENMP_BINDINGS[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};

// Room for an object that OpenVINO returns and that only OpenVINO can destroy.
struct Opaque {
    Opaque(const Opaque &);
    void *words[32];
};

template <size_t WORDS>
struct ForeignText {
    const char *words[WORDS];
    bool operator<(const ForeignText &) const;
};

std::string printed_value(void *library, const void *any) {
    std::ostringstream text;
    call<void>(library, "_ZNK2ov3Any5printERSo", any, static_cast<std::ostream *>(&text));
    return text.str();
}

std::string printed(void *library, const char *printer, const void *object) {
    std::ostringstream text;
    call<void *>(library, printer, static_cast<std::ostream *>(&text), object);
    return text.str();
}

std::string shape_text(void *library, const Port &port) {
    const void *shape = call<const void *>(library, PORT "17get_partial_shapeEv", &port);
    return printed(library, "_ZN2ovlsERSoRKNS_12PartialShapeE", shape);
}

template <class... Arguments>
std::string property(void *library, const char *getter, Arguments... arguments) {
    Opaque any = call<Opaque>(library, getter, arguments...);
    std::string value;
    attempt([&] { value = printed_value(library, &any); });
    call<void>(library, "_ZN2ov3AnyD1Ev", &any);
    return value;
}

std::string model_property(void *library, const Handle &model, const char *name) {
    const char *getter = has_old_strings(library) ? GET_PROPERTY "Ss" : GET_PROPERTY NEW_STRING;
    return property(library, getter, &model, strings_of(library).text(name).get());
}

template <size_t WORDS>
void describe_config(void *library, const void *config, std::string &lines) {
    using Config = std::map<ForeignText<WORDS>, void *>;
    for (const auto &[key, any] : *static_cast<const Config *>(config)) {
        const std::string name = characters(&key);
        const void *value = &any;
        // Some values, such as the functions that encrypt a cache, cannot be printed.
        attempt([&] { lines += line("asked." + name, printed_value(library, value)); });
    }
}

std::string core_property(void *library, const void *core, const std::string &device, const char *name) {
    const char *getter = has_old_strings(library) ? "_ZNK2ov4Core12get_propertyERKSsS2_"
                                                  : "_ZNK2ov4Core12get_propertyERK" NEW_STRING "S8_";
    const auto theirs = strings_of(library).text(device.c_str());
    return property(library, getter, core, theirs.get(), strings_of(library).text(name).get());
}

// Python's own crash reporter needs no lock and changes nothing. From 3.13 on it is not exported.
std::string python_stack() {
    void *state = call<void *>(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    const int file = state ? memfd_create("stack", MFD_CLOEXEC) : -1;
    if (file < 0) return "";
    char text[MOST_STACK_BYTES];
    attempt([&] { call<void>(RTLD_DEFAULT, "_Py_DumpTraceback", file, state); });
    const ssize_t size = pread(file, text, sizeof text, 0);
    close(file);
    return std::string(text, std::max<ssize_t>(size, 0));
}

}  // namespace

std::string line(const std::string &key, std::string value) {
    std::string whole = key + '\t' + value.substr(0, MOST_VALUE_BYTES);
    std::replace(whole.begin(), whole.end(), '\n', ' ');
    return whole + '\n';
}

std::string describe_property(void *library, const Handle &model, const std::string &name) {
    std::string lines;
    attempt([&] { lines = line("is." + name, model_property(library, model, name.c_str())); });
    return lines;
}

std::string name_of(void *library, const Port &port, const std::string &preferred) {
    const char *getter = has_old_strings(library) ? PORT "9get_namesEv" : PORT "9get_namesB5cxx11Ev";
    // Only the first word of each name is read, so any element type will do.
    const auto &names = *call<const std::unordered_set<const char *> *>(library, getter, &port);
    for (const char *name : names)
        if (name == preferred) return name;
    const auto first = std::min_element(names.begin(), names.end(), [](auto a, auto b) {
        return strcmp(a, b) < 0;
    });
    return first == names.end() ? "" : *first;
}

std::string type_name(void *library, const void *type) {
    return printed(library, "_ZN2ov7elementlsERSoRKNS0_4TypeE", type);
}

std::string describe_loading(void *library, const Loading &loading, const Handle &model) {
    const std::string device = loading.device ? characters(loading.device) : "";
    std::string lines = line("device", device) + line("context", loading.context ? "YES" : "");
    lines += line("imported", loading.stream || loading.blob ? "YES" : "");
    (has_old_strings(library) ? describe_config<1> : describe_config<4>)(library, loading.config, lines);
    attempt([&] { lines += line("folder", std::filesystem::current_path()); });
    attempt([&] { lines += line("cache", core_property(library, loading.core, "", "CACHE_DIR")); });
    // A program may set properties on its Core, for one device.
    attempt([&] {
        const std::string running = model_property(library, model, "EXECUTION_DEVICES");
        const size_t first = running.find_first_not_of('(');
        const std::string own = running.substr(first, running.find_first_of(") ") - first);
        for (const std::string name : {"CACHE_DIR", "INFERENCE_NUM_THREADS", "NUM_STREAMS"})
            attempt([&] { lines += line("core." + name, core_property(library, loading.core, own, name.c_str())); });
    });
    return lines;
}

std::string describe_device(void *library, const Handle &model) {
    std::string lines;
    attempt([&] {
        lines += line("is.EXECUTION_DEVICES", model_property(library, model, "EXECUTION_DEVICES"));
        if (model_property(library, model, "SUPPORTED_PROPERTIES").find("DEVICE_PROPERTIES") != lines.npos)
            lines += line("devices", model_property(library, model, "DEVICE_PROPERTIES"));
    });
    return lines;
}

std::vector<size_t> fed_sizes(void *library, const Handle &model, void *request) {
    std::vector<size_t> sizes;
    const size_t inputs = std::min(inputs_of(library, model).size(), MOST_INPUTS);
    for (size_t index = 0; index < inputs; index++) {
        const Handle tensor = input_tensor(library, request, index);
        attempt([&] {
            const auto &shape = shape_of(library, tensor);
            sizes.push_back(shape.size());
            sizes.insert(sizes.end(), shape.begin(), shape.end());
        });
    }
    return sizes;
}

std::string describe_sizes(const std::vector<size_t> &sizes) {
    std::string lines;
    for (size_t at = 0, index = 0; at < sizes.size(); at += 1 + sizes[at], index++) {
        std::string text;
        for (size_t axis = 1; axis <= sizes[at]; axis++)
            text += (axis > 1 ? "," : "") + std::to_string(sizes[at + axis]);
        lines += line("input." + std::to_string(index) + ".fed", text);
    }
    return lines;
}

std::string describe_model(void *library, const Handle &model) {
    std::string lines, supported;
    attempt([&] { supported = " " + model_property(library, model, "SUPPORTED_PROPERTIES") + " "; });
    for (const std::string name : PROPERTIES)
        // The GPU plugin tells whether the cache was used, but does not list that.
        if (supported.find(" " + name + " ") != std::string::npos || name == "LOADED_FROM_CACHE")
            lines += describe_property(library, model, name);
    // OpenVINO takes its threads from these. Later, its own pinning hides them.
    if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        lines += line("cores", std::to_string(CPU_COUNT(&allowed)));
    // A program may set these itself, and its first environment then does not show them.
    for (const std::string name : OPENMP_BINDINGS)
        if (const char *value = getenv(name.c_str())) lines += line("binding." + name, value);
    attempt([&] {
        const auto &inputs = inputs_of(library, model);
        for (size_t index = 0; index < std::min(inputs.size(), MOST_INPUTS); index++) {
            const Port *port = &inputs[index];
            const std::string key = "input." + std::to_string(index);
            const void *type = call<const void *>(library, PORT "16get_element_typeEv", port);
            lines += line(key + ".type", type_name(library, type));
            lines += line(key + ".shape", shape_text(library, *port));
            attempt([&] { lines += line(key + ".name", name_of(library, *port)); });
        }
    });
    // These tell apart the models that a program cuts from one file.
    attempt([&] {
        std::string shapes;
        for (const Port &port : outputs_of(library, model)) shapes += shape_text(library, port);
        lines += line("outputs", std::to_string(std::hash<std::string>{}(shapes)));
    });
    return lines;
}

std::string describe_tensors(void *library, const Handle &model, void *request) {
    std::string lines;
    attempt([&] {
        const size_t inputs = std::min(inputs_of(library, model).size(), MOST_INPUTS);
        for (size_t index = 0; index < inputs; index++) {
            const std::string key = "input." + std::to_string(index);
            Handle tensor = input_tensor(library, request, index);
            const char *check = has_old_strings(library) ? OLD_TYPE_CHECK : NEW_TYPE_CHECK;
            if (!dlsym(library, check)) return;
            // It throws for a tensor that is not remote, or that does not meet the condition.
            const auto meets = [&](const void *condition) {
                return attempt([&] { call<void>(library, check, &tensor, condition); }) ? "YES" : "NO";
            };
            const std::map<int, int> none;
            const auto is_surface = strings_of(library).condition("SHARED_MEM_TYPE", "VA_SURFACE");
            lines += line(key + ".remote", meets(&none)) + line(key + ".surface", meets(is_surface.get()));
        }
    });
    return lines;
}

std::string describe_outputs(void *library, const Handle &model, const void *request) {
    size_t all_bytes = 0, most_bytes = 0;
    std::string largest;
    for (size_t index = 0; index < outputs_of(library, model).size(); index++) {
        const Handle tensor = output_tensor(library, request, index);
        const size_t bytes = byte_size(library, tensor);
        all_bytes += bytes;
        if (bytes <= most_bytes) continue;
        most_bytes = bytes;
        largest.clear();
        for (const size_t size : shape_of(library, tensor))
            largest += (largest.empty() ? "" : ",") + std::to_string(size);
    }
    return line("bytes", std::to_string(all_bytes)) + line("largest", largest);
}

std::string describe_stack() {
    void *frames[MOST_FRAMES];
    std::string lines;
    const int count = backtrace(frames, MOST_FRAMES);
    for (int index = 0; index < count; index++) {
        Dl_info info;
        link_map *module;
        if (!dladdr1(frames[index], &info, reinterpret_cast<void **>(&module), RTLD_DL_LINKMAP))
            continue;
        std::error_code error;
        const auto file = std::filesystem::canonical(
            *module->l_name ? module->l_name : "/proc/self/exe", error);
        // One byte back is within the calling instruction.
        const uintptr_t address = reinterpret_cast<uintptr_t>(frames[index]) - module->l_addr - 1;
        lines += line(std::to_string(address), file.string());
    }
    attempt([&] { lines += line("python", python_stack()); });
    return lines;
}

bool save_model(void *library, const void *model, const std::string &path) {
    const auto text = strings_of(library).text(path.c_str());
    const std::filesystem::path as_path(path);
    const auto save = [&](const char *name, const void *target) {
        // The last argument would round the weights to f16.
        return attempt([&] { call<void>(library, name, model, target, false); });
    };
    return save(SAVE_MODEL "Ssb", text.get()) || save(SAVE_MODEL NEW_STRING "b", text.get()) ||
           save(SAVE_MODEL "NSt10filesystem7__cxx114pathEb", &as_path) ||
           save(SAVE_MODEL "NSt10filesystem4pathEb", OLD_STRINGS.path(path.c_str()).get());
}

void set_callback(void *library, void *request, Callback callback) {
    call<void>(library,
               "_ZN2ov12InferRequest12set_callbackESt8functionIFvNSt15__exception_ptr13exception_ptrEEE",
               request, &callback);
}
