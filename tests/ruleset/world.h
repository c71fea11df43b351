// A home, a project and a policy, all in memory.
#pragma once

#include <map>
#include <memory>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "ruleset/policy.h"

namespace toolgate {

class MemoryFilesystem final : public Filesystem {
 public:
  // Takes "/a/file", "/a/folder/" or "/a/link -> target", and makes the folders above it.
  void add(std::string_view entry);
  // The folder is listed with this many more files, which take no room.
  void fill(const std::string& folder, std::size_t files) { filled_[folder] = files; }
  void make_unsearchable(const std::string& folder) { unsearchable_ = folder; }

  FileKind kind_of(const std::string& path) const override;
  std::optional<std::string> link_target(const std::string& path) const override;
  std::optional<std::vector<FolderEntry>> list(const std::string& folder) const override;

 private:
  std::map<std::string, FileKind> kinds_;
  std::map<std::string, std::string> targets_;
  std::map<std::string, std::size_t> filled_;
  std::string unsearchable_;
};

// Null text makes no file.
std::shared_ptr<const PolicyFile> parsed(std::string name, const char* text);

// Home is /home/me and the project is /work/app. Each question compiles the policy anew.
struct World {
  World();
  // With a trusted project file, and files whose relative paths start at the project.
  explicit World(const std::string& policy, const std::vector<std::string>& entries = {});

  void add_files(const std::vector<std::string>& entries);
  void add_layer(LayerKind kind, const char* trusted, const char* untrusted = nullptr);

  std::shared_ptr<const Policy> policy() const;
  Decision decide(std::string_view identity, std::string_view arguments = "{}") const;
  Verdict call(std::string_view identity, std::string_view arguments = "{}") const;
  Verdict listed(std::string_view identity) const;
  Verdict read(std::string_view path) const;
  Verdict write(std::string_view path) const;
  Verdict remove(std::string_view path) const;
  Verdict fetch(std::string_view url) const;

  MemoryFilesystem files;
  PolicyInputs inputs;
};

std::string one_argument(std::string_view key, std::string_view value);

inline std::ostream& operator<<(std::ostream& out, Verdict verdict) {
  return out << name_of(verdict);
}

}  // namespace toolgate
