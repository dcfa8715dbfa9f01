// Calls the program's own OpenVINO by the names of its functions, without OpenVINO's headers.
#pragma once

#include <dlfcn.h>

#include <memory>
#include <vector>

#define NEW_STRING "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
#define GET_PROPERTY "_ZNK2ov13CompiledModel12get_propertyERK"
#define PORT "_ZNK2ov6OutputIKNS_4NodeEE"

// The layout of ov::CompiledModel, ov::InferRequest and ov::Tensor.
struct Handle {
    // The object's code is in the plugin, so it must go first.
    ~Handle() { object.reset(); }
    std::shared_ptr<void> object, plugin;
};

struct Port {
    std::shared_ptr<void> node;
    size_t index;
};

// This release of OpenVINO does not have the function.
struct Missing {};

template <class Result, class... Arguments>
Result call(void *library, const char *name, Arguments... arguments) {
    void *function = dlsym(library, name);
    if (!function) {
        dlerror();
        throw Missing{};
    }
    return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

template <class Action>
bool attempt(Action action) {
    try {
        action();
        return true;
    } catch (...) {
        return false;
    }
}

// A std::string of either ABI, and a path, begin with the pointer to their characters.
inline const char *characters(const void *text) { return *static_cast<const char *const *>(text); }

// OpenVINO's wheels had the old std::string ABI until 2025.4.
inline bool has_old_strings(void *library) {
    const bool found = dlsym(library, GET_PROPERTY "Ss");
    dlerror();
    return found;
}

// A null value removes the property.
struct Property {
    const char *key, *value;
};

// Makes objects that hold strings. strings.cpp is compiled once for each ABI.
struct Strings {
    std::shared_ptr<void> (*text)(const char *characters);
    std::shared_ptr<void> (*path)(const char *characters);
    // Returns a copy of an ov::AnyMap with these changes.
    std::shared_ptr<void> (*config)(void *library, const void *given, const std::vector<Property> &changes);
    // Returns what RemoteTensor::type_check takes: a map with one allowed value for one parameter.
    std::shared_ptr<void> (*condition)(const char *key, const char *value);
};
extern const Strings OLD_STRINGS, NEW_STRINGS;

inline const Strings &strings_of(void *library) { return has_old_strings(library) ? OLD_STRINGS : NEW_STRINGS; }

inline const std::vector<Port> &inputs_of(void *library, const Handle &model) {
    return *call<const std::vector<Port> *>(library, "_ZNK2ov13CompiledModel6inputsEv", &model);
}

inline const std::vector<Port> &outputs_of(void *library, const Handle &model) {
    return *call<const std::vector<Port> *>(library, "_ZNK2ov13CompiledModel7outputsEv", &model);
}

inline Handle input_tensor(void *library, void *request, size_t index) {
    return call<Handle>(library, "_ZN2ov12InferRequest16get_input_tensorEm", request, index);
}

inline Handle output_tensor(void *library, const void *request, size_t index) {
    return call<Handle>(library, "_ZN2ov12InferRequest17get_output_tensorEm", request, index);
}

inline size_t byte_size(void *library, const Handle &tensor) {
    return call<size_t>(library, "_ZNK2ov6Tensor13get_byte_sizeEv", &tensor);
}

inline const std::vector<size_t> &shape_of(void *library, const Handle &tensor) {
    return *call<const std::vector<size_t> *>(library, "_ZNK2ov6Tensor9get_shapeEv", &tensor);
}

inline const void *type_of(void *library, const Handle &tensor) {
    return call<const void *>(library, "_ZNK2ov6Tensor16get_element_typeEv", &tensor);
}

// It throws for a remote tensor.
inline char *data_of(void *library, const Handle &tensor, const void *type) {
    return call<char *>(library, "_ZNK2ov6Tensor4dataERKNS_7element4TypeE", &tensor, type);
}
