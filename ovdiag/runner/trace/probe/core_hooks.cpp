// Hooks on ov::Core, with the overloads of every release from 2024.6 on.
// This file is compiled once for each std::string ABI, and the compiler makes both sets of names.
#include <filesystem>
#include <iosfwd>
#include <map>
#include <memory>
#include <string>

#include "route.h"

namespace ov {

class Any {};
class Model;
class RemoteContext;
class Tensor;
using Config = const std::map<std::string, Any> &;
using Text = const std::string &;
using Path = const std::filesystem::path &;
using Graph = const std::shared_ptr<const Model> &;
using Context = const RemoteContext &;

struct EXPORTED Core {
    Core(Text);
    Core(Path);
    Returned read_model(Text, Text) const;
    Returned read_model(Text, Text, Config) const;
    Returned read_model(Path, Path, Config) const;
    Returned read_model(Text, const Tensor &) const;
    Returned compile_model(Graph, Config);
    Returned compile_model(Graph, Text, Config);
    Returned compile_model(Graph, Context, Config);
    Returned compile_model(Text, Config);
    Returned compile_model(Text, Text, Config);
    Returned compile_model(Path, Config);
    Returned compile_model(Path, Text, Config);
    Returned compile_model(Text, const Tensor &, Text, Config);
    Returned import_model(std::istream &, Text, Config);
    Returned import_model(std::istream &, Context, Config);
    Returned import_model(const Tensor &, Text, Config);
    Returned import_model(const Tensor &, Context, Config);
    Returned get_property(Text, Text) const;
    Returned get_property(Text, Text, Config) const;
};

namespace {

template <class... Arguments>
Returned load(Route route, Kind kind, Loading loading, const Arguments &...arguments) {
    const auto real = [&] {
        Returned result = call_real<Returned>(route, loading.core, &arguments...);
        // After a tail call, an overload that OpenVINO calls next would pass for the program's call.
        asm volatile("" ::: "memory");
        return result;
    };
    const auto call = [](const void *each) { return (*static_cast<decltype(&real)>(each))(); };
    const Begun begun = route.recorder ? route.recorder->begin(kind) : Begun{};
    Returned result = route.recorder ? route.recorder->load(call, &real, loading) : real();
    if (route.recorder) route.recorder->loaded(route.library, kind, begun, loading, &result);
    return result;
}

template <class... More>
Returned query(Route route, const void *core, Text device, Text property, const More &...more) {
    if (route.recorder) route.recorder->queried(&device, &property);
    Returned result = call_real<Returned>(route, core, &device, &property, &more...);
    asm volatile("" ::: "memory");
    return result;
}

void construct(Route route, const void *core, const void *plugins_file) {
    const Begun begun = route.recorder ? route.recorder->begin(Kind::core) : Begun{};
    call_real<void>(route, core, plugins_file);
    if (route.recorder) route.recorder->loaded(route.library, Kind::core, begun, {}, core);
}

}  // namespace

Core::Core(Text plugins_file) { construct(ROUTE, this, &plugins_file); }
Core::Core(Path plugins_file) { construct(ROUTE, this, &plugins_file); }

#define READ(path, ...) load(ROUTE, Kind::read, {this, {}, path, {}, {}, false, false}, __VA_ARGS__)
Returned Core::read_model(Text path, Text weights) const { return READ(&path, path, weights); }
Returned Core::read_model(Text path, Text weights, Config config) const {
    return READ(&path, path, weights, config);
}
Returned Core::read_model(Path path, Path weights, Config config) const {
    return READ(&path, path, weights, config);
}
Returned Core::read_model(Text xml, const Tensor &weights) const { return READ({}, xml, weights); }

// The model, its path and the device, of which some are null. Then all the arguments but `config`.
#define COMPILE(model, path, device, has_context, ...) \
    load(ROUTE, Kind::compile, {this, model, path, device, &config, has_context, false}, __VA_ARGS__, config)
Returned Core::compile_model(Graph model, Config config) {
    return COMPILE(&model, {}, {}, false, model);
}
Returned Core::compile_model(Graph model, Text device, Config config) {
    return COMPILE(&model, {}, &device, false, model, device);
}
Returned Core::compile_model(Graph model, Context context, Config config) {
    return COMPILE(&model, {}, {}, true, model, context);
}
Returned Core::compile_model(Text path, Config config) {
    return COMPILE({}, &path, {}, false, path);
}
Returned Core::compile_model(Text path, Text device, Config config) {
    return COMPILE({}, &path, &device, false, path, device);
}
Returned Core::compile_model(Path path, Config config) {
    return COMPILE({}, &path, {}, false, path);
}
Returned Core::compile_model(Path path, Text device, Config config) {
    return COMPILE({}, &path, &device, false, path, device);
}
Returned Core::compile_model(Text xml, const Tensor &weights, Text device, Config config) {
    return COMPILE({}, {}, &device, false, xml, weights, device);
}

#define IMPORT(device, has_context, ...) \
    load(ROUTE, Kind::compile, {this, {}, {}, device, &config, has_context, true}, __VA_ARGS__, config)
Returned Core::import_model(std::istream &blob, Text device, Config config) {
    return IMPORT(&device, false, blob, device);
}
Returned Core::import_model(std::istream &blob, Context context, Config config) {
    return IMPORT({}, true, blob, context);
}
Returned Core::import_model(const Tensor &blob, Text device, Config config) {
    return IMPORT(&device, false, blob, device);
}
Returned Core::import_model(const Tensor &blob, Context context, Config config) {
    return IMPORT({}, true, blob, context);
}

Returned Core::get_property(Text device, Text property) const { return query(ROUTE, this, device, property); }
Returned Core::get_property(Text device, Text property, Config config) const {
    return query(ROUTE, this, device, property, config);
}

}  // namespace ov
