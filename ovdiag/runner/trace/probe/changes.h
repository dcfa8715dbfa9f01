// The changes that ovdiag tries in the program. orders.py writes them.
#pragma once

#include <string>

#include "library.h"
#include "route.h"

// Where a model came from.
struct Source {
    // Its file. A model that took the place of one from memory has that one's name here.
    std::string file;
    // The file that was loaded in its place.
    std::string replacement;
};

struct Rule;

// A read or a compile, as ovdiag wants it made.
class Change {
public:
    Change(void *library, Kind kind, const Loading &asked, const Source &source);
    // Says whether a rule is about this call, and makes its arguments. It throws if that fails.
    bool prepare();
    Returned make(Overload overload) const;
    // Leaves all as the program had it, after `prepare` or `make` has thrown.
    void undo();
    std::string describe_properties(const Handle &compiled) const;

    Loading loading;
    Source source;

private:
    std::string name();
    const void *keep(std::shared_ptr<void> object);
    void read_graph();
    void use_file(const std::string &file);
    void reshape();

    void *library;
    const Kind kind;
    const Loading asked;
    const Rule *rule = nullptr;
    std::streamoff position = -1;
    std::shared_ptr<void> graph;
    std::vector<std::shared_ptr<void>> kept;
};

// The values of the variables that ovdiag has set. A launcher, or the program, may set its own.
std::string describe_variables();
std::shared_ptr<void> read_from_memory(void *library, const Loading &loading);
// Returns a model's name without its folder. One that is built in code loses its number too.
std::string short_name(const std::string &name);
