#include "ruleset/engine/packages.h"

#include <pthread.h>

#include "base/os/files.h"
#include "ruleset/engine/rulebook.h"

namespace toolgate::inline ruleset {

// There is one for all, so that a fork can wait for it: a file tool goes on judging in the child.
std::unique_lock<std::mutex> package_lock() {
  static std::mutex mutex;
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return std::unique_lock(mutex);
}

std::shared_ptr<const Package> Packages::around(std::string_view folder) {
  if (!inputs_.find_package || !folder.starts_with('/')) return nullptr;
  const auto lock = package_lock();
  return look_for(folder);
}

void Packages::look_again() {
  const auto lock = package_lock();
  seen_.clear();
}

std::shared_ptr<const Package> Packages::look_for(std::string_view folder) {
  if (folder == "/" || is_within(inputs_.places.working_folder, folder)) return nullptr;
  if (const auto seen = seen_.find(folder); seen != seen_.end()) return seen->second;
  std::shared_ptr<const Package> package = look_for(parent_path(folder));
  const std::string path(folder);
  if (auto file = inputs_.find_package(path)) package = compile(path, std::move(*file), package);
  return seen_[path] = std::move(package);
}

std::shared_ptr<const Package> Packages::compile(const std::string& folder, PackageFile file,
                                                 const std::shared_ptr<const Package>& outer) {
  std::shared_ptr<const Package>& known = compiled_[folder];
  if (known && known->stamp == file.stamp && known->outer == outer) return known;

  auto package = std::make_shared<Package>(
      Package{folder, std::move(file.stamp), outer, outer ? outer->inputs : inputs_});
  package->inputs.find_package = nullptr;
  if (outer && !outer->rules) {
    package->rules = outer->rules;
  } else if (file.layer) {
    package->inputs.layers.push_back(std::move(*file.layer));
    package->rules = std::make_shared<const Rulebook>(package->inputs, files_);
  } else {
    package->rules = std::unexpected(file.layer.error());
  }
  return known = std::move(package);
}

}  // namespace toolgate::inline ruleset
