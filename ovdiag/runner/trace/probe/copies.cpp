#include "copies.h"

#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "changes.h"

namespace {

// A program that reshapes for every frame makes new models without end.
constexpr unsigned MOST_COPIES = 32;
constexpr uintmax_t MOST_BYTES = uintmax_t{2} << 30;

// Returns a name that is the same in every process that compiles this model in this way.
std::string identity(const std::string &known, const std::string &described) {
    // A model that is built in code gets a new number each time.
    const std::string named = "is.NETWORK_NAME\t", numbered = named + "Model";
    std::istringstream lines(described);
    std::string telling = known;
    for (std::string each; std::getline(lines, each);) {
        const bool is_numbered = each.rfind(numbered, 0) == 0 &&
                                 each.find_first_not_of("0123456789", numbered.size()) == each.npos;
        const bool is_of_ports = each.rfind("input.", 0) == 0 || each.rfind("outputs\t", 0) == 0;
        if (is_of_ports || (each.rfind(named, 0) == 0 && !is_numbered)) telling += each;
    }
    return std::to_string(std::hash<std::string>{}(telling));
}

// Says whether the copies so far are few, and smaller than what is left of the disk.
bool has_room(const std::filesystem::path &folder) {
    std::error_code error;
    uintmax_t bytes = 0;
    unsigned copies = 0;
    for (std::filesystem::recursive_directory_iterator at(folder, error), end; !error && at != end;
         at.increment(error)) {
        if (at->path().extension() != ".bin") continue;
        copies++;
        bytes += at->file_size(error);
    }
    return !error && copies < MOST_COPIES && bytes < MOST_BYTES &&
           bytes < std::filesystem::space(folder, error).available;
}

}  // namespace

std::string copy_once(void *library, const Loading &loading, const Handle &compiled, const std::string &known) {
    const char *folder = getenv("OVDIAG_TRACE_COPIES");
    if (!folder || !(loading.model || loading.text) || !has_room(folder)) return "";
    const std::string own = std::string(folder) + "/" + identity(known, describe_model(library, compiled));
    // Only one process can make it, and none can once ovdiag has removed the folder.
    if (mkdir(own.c_str(), 0700)) return "";
    const std::string path = own + "/model.xml";
    std::shared_ptr<void> graph;
    if (loading.text) attempt([&] { graph = read_from_memory(library, loading); });
    const void *model = graph ? &graph : loading.model;
    return model && save_model(library, model, path) ? line("copy", path) : "";
}
