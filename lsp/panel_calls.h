// A project's last calls, from the ends of the newest audit files, however large the trail is.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace toolgate::lsp {

class RecentCalls {
 public:
  // Newest first. It checks no hash chain: `toolgate log --verify` does.
  std::string json(const std::string& audit_folder, const std::string& project);

 private:
  struct FileEnd {
    std::string stamp;
    std::vector<std::string> calls;
  };

  std::map<std::string, FileEnd> files_;
};

}  // namespace toolgate::lsp
