#include "changes.h"

#include <atomic>
#include <cstdlib>
#include <istream>
#include <map>
#include <mutex>
#include <sstream>
#include <unordered_map>

#include "inspect.h"

#define COMPILE "_ZN2ov4Core13compile_modelERK"
#define GRAPH "St10shared_ptrIKNS_5ModelEERK"
#define READ "_ZNK2ov4Core10read_modelERK"
#define RESHAPE "_ZN2ov5Model7reshapeERKSt3mapImNS_12PartialShapeESt4lessImESaISt4pairIKmS2_EEERKSt13unordered_mapI"

// An ov::PartialShape, with more room than it needs.
struct Shape {
    void *room[16];
};

struct Rule {
    // The end of the model's path, or its name. Without one, it is about any model.
    std::string model;
    std::string device, file;
    std::map<std::string, std::string> set;
    std::vector<std::string> dropped;
    std::map<size_t, std::string> shapes;
    // OpenVINO exports nothing that destroys a shape, so each is made once.
    mutable std::map<size_t, Shape> parsed;
};

namespace {

// A function's name with the old strings, and with the new ones.
struct Names {
    const char *with_old, *with_new;
    const char *in(void *library) const { return has_old_strings(library) ? with_old : with_new; }
};

const Names COMPILE_GRAPH{
    COMPILE GRAPH "SsRKSt3mapISsNS_3AnyESt4lessISsESaISt4pairIS7_SA_EEE",
    COMPILE GRAPH NEW_STRING "RKSt3mapISC_NS_3AnyESt4lessISC_ESaISt4pairISD_SG_EEE"};
const Names COMPILE_FILE{
    COMPILE "SsS2_RKSt3mapISsNS_3AnyESt4lessISsESaISt4pairIS1_S4_EEE",
    COMPILE NEW_STRING "S8_RKSt3mapIS6_NS_3AnyESt4lessIS6_ESaISt4pairIS7_SA_EEE"};
// The first takes a config. 2024.6 has only the second.
const Names READ_FILE[]{
    {READ "SsS2_RKSt3mapISsNS_3AnyESt4lessISsESaISt4pairIS1_S4_EEE",
     READ NEW_STRING "S8_RKSt3mapIS6_NS_3AnyESt4lessIS6_ESaISt4pairIS7_SA_EEE"},
    {READ "SsS2_", READ NEW_STRING "S8_"}};
const Names READ_MEMORY{READ "SsRKNS_6TensorE", READ NEW_STRING "RKNS_6TensorE"};
const Names FRIENDLY_NAME{"_ZNK2ov5Model17get_friendly_nameEv", "_ZNK2ov5Model17get_friendly_nameB5cxx11Ev"};
const Names PARSE_SHAPE{"_ZN2ov12PartialShapeC1ERKSs", "_ZN2ov12PartialShapeC1ERK" NEW_STRING};
const Names RESHAPE_INPUTS{
    RESHAPE "SsS2_St4hashISsESt8equal_toISsESaIS5_IKSsS2_EEE",
    RESHAPE NEW_STRING "S2_St4hashISI_ESt8equal_toISI_ESaIS5_IKSI_S2_EEE"};

struct Wanted {
    std::vector<Rule> rules;
    std::vector<std::string> variables;
    std::mutex shapes_mutex;
    // A clone of a replacement has lost its file, and must not be replaced a second time.
    std::atomic<bool> has_replaced_a_read{false};
};

Wanted *read_wanted() {
    const auto wanted = new Wanted;
    const char *text = getenv("OVDIAG_TRACE_CHANGES");
    std::istringstream lines(text ? text : "");
    for (std::string word, key, value; getline(lines, word, '\t') && getline(lines, key, '\t') && getline(lines, value);) {
        if (word == "variable") wanted->variables.push_back(key);
        if (word == "model") wanted->rules.emplace_back().model = value;
        if (wanted->rules.empty()) continue;
        Rule &rule = wanted->rules.back();
        if (word == "device") rule.device = value;
        if (word == "file") rule.file = value;
        if (word == "set") rule.set[key] = value;
        if (word == "drop") rule.dropped.push_back(key);
        if (word == "shape") rule.shapes[strtoul(key.c_str(), nullptr, 10)] = value;
    }
    return wanted;
}

// Never destroyed: the program's own destructors may run later than ours.
Wanted &wanted = *read_wanted();

bool is_about(const Rule &rule, const std::string &name) {
    return rule.model.empty() || rule.model == name || rule.model == short_name(name);
}

template <class Result>
Result read_file(void *library, const void *core, const void *path) {
    const Strings &strings = strings_of(library);
    const char *name = READ_FILE[0].in(library);
    if (!dlsym(library, name)) name = READ_FILE[1].in(library);
    dlerror();
    return call<Result>(library, name, core, path, strings.text("").get(), strings.config(library, nullptr, {}).get());
}

std::istream *stream_of(const Loading &loading) {
    return static_cast<std::istream *>(const_cast<void *>(loading.stream));
}

}  // namespace

std::string short_name(const std::string &name) {
    const std::string numbered = "Model";
    const bool is_numbered = name.rfind(numbered, 0) == 0 &&
                             name.find_first_not_of("0123456789", numbered.size()) == name.npos;
    return is_numbered ? numbered : name.substr(name.rfind('/') + 1);
}

std::shared_ptr<void> read_from_memory(void *library, const Loading &loading) {
    return call<std::shared_ptr<void>>(library, READ_MEMORY.in(library), loading.core, loading.text, loading.weights);
}

std::string describe_variables() {
    std::string lines;
    for (const std::string &name : wanted.variables) {
        const char *value = getenv(name.c_str());
        lines += line("variable." + name, value ? value : "");
    }
    return lines;
}

Change::Change(void *library, Kind kind, const Loading &asked, const Source &source)
    : loading(asked), source(source), library(library), kind(kind), asked(asked) {}

const void *Change::keep(std::shared_ptr<void> object) { return kept.emplace_back(std::move(object)).get(); }

// Gives the call a graph of our own, so that the program's stays as it is.
void Change::read_graph() {
    using Graph = std::shared_ptr<void>;
    if (graph) return;
    if (loading.model)
        graph = call<Graph>(library, "_ZNK2ov5Model5cloneEv", static_cast<const Graph *>(loading.model)->get());
    else if (loading.path)
        graph = read_file<Graph>(library, loading.core, loading.path);
    else if (loading.text)
        graph = read_from_memory(library, loading);
    else
        throw std::runtime_error("An imported model is compiled already, so it cannot be changed.");
}

std::string Change::name() {
    if (!source.file.empty() || loading.stream || loading.blob) return source.file;
    if (!loading.model) read_graph();
    const auto &own = loading.model ? *static_cast<const std::shared_ptr<void> *>(loading.model) : graph;
    return characters(call<const void *>(library, FRIENDLY_NAME.in(library), own.get()));
}

void Change::use_file(const std::string &file) {
    if (loading.stream || loading.blob) read_graph();
    source = {name(), file};
    graph.reset();
    loading.model = loading.text = loading.weights = nullptr;
    loading.path = keep(strings_of(library).text(file.c_str()));
}

void Change::reshape() {
    read_graph();
    std::unique_lock lock(wanted.shapes_mutex);
    for (const auto &[index, text] : rule->shapes) {
        if (rule->parsed.count(index)) continue;
        Shape shape;
        call<void>(library, PARSE_SHAPE.in(library), &shape, strings_of(library).text(text.c_str()).get());
        rule->parsed[index] = shape;
    }
    lock.unlock();
    const std::unordered_map<int, int> no_variables;
    call<void>(library, RESHAPE_INPUTS.in(library), graph.get(), &rule->parsed, &no_variables);
}

bool Change::prepare() {
    for (const Rule &each : wanted.rules) {
        // Finding a name may mean reading the model, which takes time.
        if (kind == Kind::read && each.file.empty()) continue;
        if (!rule && (each.model.empty() || is_about(each, name()))) rule = &each;
    }
    if (!rule) return false;
    const Strings &strings = strings_of(library);
    if (kind == Kind::read) {
        use_file(rule->file);
        return true;
    }
    if (loading.stream) position = stream_of(loading)->tellg();
    // The program may pass a path object, and the overloads that are called here take text.
    if (loading.path) loading.path = keep(strings.text(characters(loading.path)));
    if (!rule->file.empty() && !(loading.model && wanted.has_replaced_a_read)) use_file(rule->file);
    if (!rule->shapes.empty()) reshape();
    if (loading.context && loading.path) read_graph();
    if (graph) {
        loading.model = &graph;
        loading.path = loading.text = nullptr;
    }
    // A program with a context of its own passes that device's memory, so its device stays.
    if (!loading.context && (!rule->device.empty() || !loading.device))
        loading.device = keep(strings.text(rule->device.empty() ? "AUTO" : rule->device.c_str()));
    std::vector<Property> properties;
    for (const std::string &key : rule->dropped) properties.push_back({key.c_str(), nullptr});
    for (const auto &[key, value] : rule->set) properties.push_back({key.c_str(), value.c_str()});
    loading.config = keep(strings.config(library, loading.config, properties));
    return true;
}

Returned Change::make(Overload overload) const {
    if (kind == Kind::read) {
        wanted.has_replaced_a_read = true;
        return read_file<Returned>(library, loading.core, loading.path);
    }
    if (loading.context || !(loading.model || loading.path)) return overload.call(overload.function, loading);
    const char *name = (loading.model ? COMPILE_GRAPH : COMPILE_FILE).in(library);
    return call<Returned>(library, name, loading.core, loading.model ? loading.model : loading.path,
                          loading.device, loading.config);
}

void Change::undo() {
    if (position < 0) return;
    stream_of(asked)->clear();
    stream_of(asked)->seekg(position);
}

std::string Change::describe_properties(const Handle &compiled) const {
    std::string lines;
    for (const auto &[key, value] : rule->set) lines += describe_property(library, compiled, key);
    return lines;
}
