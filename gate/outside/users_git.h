// What the user's own git settings say, and what its helpers give, for a git inside a sandbox.
#pragma once

#include "base/net/web_url.h"
#include "base/os/git.h"
#include "gate/outside/programs.h"
#include "sandbox/broker/pushes.h"

namespace toolgate::gate {

struct GitSettings {
  std::vector<GitSetting> all;

  // The last one's, or empty.
  std::string value_of(std::string_view key) const;
};

struct PushedCommits {
  std::vector<std::string> lines;  // An id and a subject each, newest first.
  bool may_discard = true;         // What the remote has there.
};

class UsersGit {
 public:
  explicit UsersGit(std::string project) : project_(std::move(project)) {}

  const std::string& project() const { return project_; }

  // As they are in the project. An error if a program that they name could be a sandbox's work.
  Task<Result<GitSettings>> settings() const;
  // The value of an Authorization header, and the password in it.
  Task<Result<std::pair<std::string, std::string>>> authorization_for(WebUrl repository) const;
  // Empty if it names no file of them.
  Task<std::string> authorities_for(std::string origin) const;
  Task<PushedCommits> commits_of(sandbox::RefUpdate update) const;

 private:
  Task<Result<std::string>> run(std::vector<std::string> words, std::string input = "") const;

  std::string project_;
};

}  // namespace toolgate::gate
