// A private folder that lasts as long as its owner.
#pragma once

#include <memory>
#include <string>

#include "base/os/fd.h"

namespace toolgate::gate {

class SessionFolder {
 public:
  // The name ends in a hyphen and a random part. Folders that are named alike, and that a killed
  // gate left behind, are removed.
  static Result<std::unique_ptr<SessionFolder>> make(std::string path);
  // The same at a new path in the state folder.
  static Result<std::unique_ptr<SessionFolder>> in_state(const std::string& state);

  // The removal alone, beside a path that `make` would take, and in the state folder.
  static void remove_abandoned_beside(const std::string& path);
  static void remove_abandoned_in_state(const std::string& state);

  SessionFolder(std::string path, Fd lock) : path_(std::move(path)), lock_(std::move(lock)) {}
  SessionFolder(const SessionFolder&) = delete;
  SessionFolder& operator=(const SessionFolder&) = delete;
  ~SessionFolder();

  const std::string& path() const { return path_; }
  int fd() const { return lock_.get(); }

 private:
  std::string path_;
  Fd lock_;
};

}  // namespace toolgate::gate
