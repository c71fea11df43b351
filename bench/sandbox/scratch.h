// A home and projects of the benchmark's own, and none of the user's proxies.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace toolgate {

class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& folder() const { return folder_; }

  // Makes a repository with this policy, trusted, and works in it from now on.
  void enter_project(std::string_view name, std::string_view policy,
                     const std::string& toolgate) const;

 private:
  std::filesystem::path folder_;
};

// Fills packages/ in the working folder, and says with how much.
std::string add_many_files(int packages = 100);

// No cache can rely on the time of a folder that has only just changed.
void let_files_settle();

}  // namespace toolgate
