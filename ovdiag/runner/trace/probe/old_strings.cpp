// Compiled with the old std::string ABI, which OpenVINO's wheels used until 2025.4.
#include <filesystem>
#include <memory>
#include <string>

std::shared_ptr<void> old_string(const char *text) { return std::make_shared<std::string>(text); }

std::shared_ptr<void> old_path(const char *text) {
    return std::make_shared<std::filesystem::path>(text);
}
