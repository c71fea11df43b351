#include "state/workspace/package_sources.h"

#include "base/digest.h"
#include "base/os/files.h"

namespace toolgate::state {

std::optional<PackageFile> PackageSources::find(const std::string& folder) {
  auto known = known_.find(folder);
  if (known == known_.end()) {
    PolicyLocation location = project_file_in(folder, project_);
    const bool is_there = path_exists(location.path) || copies_.contains(location.name) ||
                          (!location.fallback_path.empty() && path_exists(location.fallback_path));
    if (!is_there || folder == home_ || is_everyones_folder(folder)) return std::nullopt;
    known = known_.emplace(folder, Known{PolicySource(std::move(location))}).first;
    defer([self = shared_from_this()] { self->found_.notify(); });
  }
  read(known->second);
  const auto& [source, stamp] = known->second;
  if (!source.is_there() && source.problem().empty()) return std::nullopt;
  auto layer = source.layer();
  if (!layer) return PackageFile{stamp, std::unexpected(layer.error())};
  return PackageFile{stamp, std::move(layer->value())};
}

void PackageSources::read(Known& known) {
  PolicySource& source = known.source;
  if (!source.refresh(copies_)) return;
  has_changed_ = has_changed_ || !known.stamp.empty();
  known.stamp = sha256({source.disk_text().value_or(""), "\n", source.problem(), "\n",
                        sha256({source.trusted_text().value_or("")})});
}

bool PackageSources::refresh(TrustedCopies copies) {
  const auto lock = package_lock();
  copies_ = std::move(copies);
  for (auto& [folder, known] : known_) read(known);
  return std::exchange(has_changed_, false);
}

std::vector<std::string> PackageSources::paths() const {
  const auto lock = package_lock();
  std::vector<std::string> paths;
  paths.reserve(known_.size());
  for (const auto& [folder, known] : known_) paths.push_back(known.source.location().path);
  return paths;
}

std::vector<std::string> PackageSources::problems() const {
  const auto lock = package_lock();
  std::vector<std::string> problems;
  for (const auto& [folder, known] : known_) {
    if (!known.source.problem().empty()) problems.push_back(known.source.problem());
  }
  return problems;
}

}  // namespace toolgate::state
