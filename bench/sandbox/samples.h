// Work for a sandbox to do, and how long it takes there.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "bench/sandbox/timed_command.h"

namespace toolgate {

void add_tree(const std::filesystem::path& root, int folders, int files);

// With 100 packages, for a server of static files. Returns the dependencies of a project that uses
// them all.
std::string fill_registry(const std::filesystem::path& registry, const std::string& url);

// The clock is read inside, so neither a launch nor `before` is in it.
double milliseconds_inside(const Words& launcher, const std::string& before,
                           const std::string& line);

double median_of(std::vector<double> values);

}  // namespace toolgate
