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

// `arguments` are the overload's own, in its order.
template <const void *Loading::*...arguments, class... Given>
Returned load(Route route, Kind kind, const void *core, const Given &...given) {
    const auto call = [](void *function, const Loading &loading) {
        Returned result = call_real<Returned>({function, {}, {}}, loading.core, loading.*arguments...);
        // After a tail call, an overload that OpenVINO calls next would pass for the program's call.
        asm volatile("" ::: "memory");
        return result;
    };
    Loading loading{};
    loading.core = core;
    ((loading.*arguments = &given), ...);
    return route.recorder ? route.recorder->load(route.library, kind, {call, route.real}, loading)
                          : call(route.real, loading);
}

constexpr auto MODEL = &Loading::model, PATH = &Loading::path, DEVICE = &Loading::device;
constexpr auto CONFIG = &Loading::config, CONTEXT = &Loading::context, TEXT = &Loading::text;
constexpr auto WEIGHTS = &Loading::weights, STREAM = &Loading::stream, BLOB = &Loading::blob;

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
    if (route.recorder) route.recorder->made_core(begun);
}

}  // namespace

Core::Core(Text plugins_file) { construct(ROUTE, this, &plugins_file); }
Core::Core(Path plugins_file) { construct(ROUTE, this, &plugins_file); }

#define READ ROUTE, Kind::read, this
Returned Core::read_model(Text path, Text weights) const { return load<PATH, WEIGHTS>(READ, path, weights); }
Returned Core::read_model(Text path, Text weights, Config config) const {
    return load<PATH, WEIGHTS, CONFIG>(READ, path, weights, config);
}
Returned Core::read_model(Path path, Path weights, Config config) const {
    return load<PATH, WEIGHTS, CONFIG>(READ, path, weights, config);
}
Returned Core::read_model(Text xml, const Tensor &weights) const {
    return load<TEXT, WEIGHTS>(READ, xml, weights);
}

#define COMPILE ROUTE, Kind::compile, this
Returned Core::compile_model(Graph model, Config config) { return load<MODEL, CONFIG>(COMPILE, model, config); }
Returned Core::compile_model(Graph model, Text device, Config config) {
    return load<MODEL, DEVICE, CONFIG>(COMPILE, model, device, config);
}
Returned Core::compile_model(Graph model, Context context, Config config) {
    return load<MODEL, CONTEXT, CONFIG>(COMPILE, model, context, config);
}
Returned Core::compile_model(Text path, Config config) { return load<PATH, CONFIG>(COMPILE, path, config); }
Returned Core::compile_model(Text path, Text device, Config config) {
    return load<PATH, DEVICE, CONFIG>(COMPILE, path, device, config);
}
Returned Core::compile_model(Path path, Config config) { return load<PATH, CONFIG>(COMPILE, path, config); }
Returned Core::compile_model(Path path, Text device, Config config) {
    return load<PATH, DEVICE, CONFIG>(COMPILE, path, device, config);
}
Returned Core::compile_model(Text xml, const Tensor &weights, Text device, Config config) {
    return load<TEXT, WEIGHTS, DEVICE, CONFIG>(COMPILE, xml, weights, device, config);
}

Returned Core::import_model(std::istream &blob, Text device, Config config) {
    return load<STREAM, DEVICE, CONFIG>(COMPILE, blob, device, config);
}
Returned Core::import_model(std::istream &blob, Context context, Config config) {
    return load<STREAM, CONTEXT, CONFIG>(COMPILE, blob, context, config);
}
Returned Core::import_model(const Tensor &blob, Text device, Config config) {
    return load<BLOB, DEVICE, CONFIG>(COMPILE, blob, device, config);
}
Returned Core::import_model(const Tensor &blob, Context context, Config config) {
    return load<BLOB, CONTEXT, CONFIG>(COMPILE, blob, context, config);
}

Returned Core::get_property(Text device, Text property) const { return query(ROUTE, this, device, property); }
Returned Core::get_property(Text device, Text property, Config config) const {
    return query(ROUTE, this, device, property, config);
}

}  // namespace ov
