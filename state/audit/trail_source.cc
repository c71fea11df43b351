#include "state/audit/trail_source.h"

#include <algorithm>
#include <fstream>
#include <map>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "state/audit/chain.h"
#include "state/audit/checkpoints.h"

namespace toolgate::state {
namespace {

class AuditFolder final : public TrailSource {
 public:
  explicit AuditFolder(std::string folder) : folder_(std::move(folder)) {}

  std::vector<AuditProblem> read(const Take& take, bool is_final) override {
    std::vector<AuditProblem> problems;
    for (const std::string& path : audit_files(folder_)) {
      const std::string name(base_name(path));
      auto& [offset, lines] = positions_[name];
      std::ifstream file(path, std::ios::binary);
      if (!file && is_final) problems.push_back({format("{} cannot be read", path)});
      file.seekg(static_cast<std::streamoff>(offset));
      std::string line;
      for (; std::getline(file, line) && !file.eof(); ++lines) {
        offset += line.size() + 1;
        take(name, line);
        line.clear();
      }
      if (is_final && !line.empty())
        problems.push_back({format("{}:{}: the last line is torn", path, lines + 1), false});
    }
    return problems;
  }

  Result<std::string> checkpoints() override { return read_checkpoints_file(folder_); }
  std::string place_of(const std::string& part) const override { return join_path(folder_, part); }

 private:
  struct Position {
    std::size_t offset = 0;
    std::size_t lines = 0;
  };

  std::string folder_;
  std::map<std::string, Position> positions_;
};

}  // namespace

std::vector<std::string> audit_files(const std::string& folder) {
  std::vector<std::string> paths;
  for (const FolderEntry& entry : disk().list(folder).value_or(std::vector<FolderEntry>())) {
    if (entry.name.ends_with(".jsonl")) paths.push_back(join_path(folder, entry.name));
  }
  std::ranges::sort(paths);
  return paths;
}

std::unique_ptr<TrailSource> read_audit_folder(std::string folder) {
  return std::make_unique<AuditFolder>(std::move(folder));
}

std::unique_ptr<TrailSource> read_trail_files(const std::string& state_folder) {
  return read_audit_folder(audit_folder(state_folder));
}

}  // namespace toolgate::state
