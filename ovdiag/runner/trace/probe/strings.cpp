// Objects that hold strings. This file is compiled once for each std::string ABI.
#include <filesystem>
#include <map>
#include <string>

#include "library.h"

namespace {

// An ov::Any, with more room than it needs. OpenVINO parses any property from text.
struct Any {
    Any(void *library, const char *constructor, const void *value) : library(library) {
        call<void>(library, constructor, this, value);
    }
    Any(const Any &) = delete;
    ~Any() { call<void>(library, "_ZN2ov3AnyD1Ev", this); }
    void *room[16];
    void *library;
};

std::shared_ptr<void> config(void *library, const void *given, const std::vector<Property> &changes) {
    const auto made = std::make_shared<std::map<std::string, Any>>();
    if (given)
        for (const auto &[key, any] : *static_cast<const std::map<std::string, void *> *>(given))
            made->try_emplace(key, library, "_ZN2ov3AnyC1ERKS0_", &any);
    for (const auto &[key, value] : changes) {
        made->erase(key);
        if (value) made->try_emplace(key, library, "_ZN2ov3AnyC1EPKc", value);
    }
    return made;
}

std::shared_ptr<void> condition(const char *key, const char *value) {
    const auto made = std::make_shared<std::map<std::string, std::vector<std::string>>>();
    (*made)[key] = {value};
    return made;
}

template <class Made>
std::shared_ptr<void> make(const char *characters) {
    return std::make_shared<Made>(characters);
}

}  // namespace

#if _GLIBCXX_USE_CXX11_ABI
const Strings NEW_STRINGS{make<std::string>, make<std::filesystem::path>, config, condition};
#else
const Strings OLD_STRINGS{make<std::string>, make<std::filesystem::path>, config, condition};
#endif
