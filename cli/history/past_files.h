// Today's files, with those put back that a record shows to have been there.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "base/os/filesystem.h"
#include "cli/history/past_calls.h"

namespace toolgate::cli {

class PastFiles final : public Filesystem {
 public:
  enum class Recall : std::uint8_t {
    missing,  // What the call read or deleted, where it is gone.
    all,      // Its paths and the folders above them are as the record has them, and hold no more.
  };

  void recall(const PastCall& call, Recall how);
  void forget();

  FileKind kind_of(const std::string& path) const override;
  std::optional<std::string> link_target(const std::string& path) const override;
  std::optional<std::vector<FolderEntry>> list(const std::string& folder) const override;

 private:
  struct Node {
    FileKind kind = FileKind::file;
    bool is_whole = false;  // Nothing on today's disk adds to it.
    std::set<std::string> names;
  };

  Node& add(const std::string& path, bool is_whole);

  std::map<std::string, Node> nodes_;
};

}  // namespace toolgate::cli
