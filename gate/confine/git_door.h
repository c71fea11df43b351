// The sockets by which git and gh in a sandbox have the gate use the user's keys and logins.
#pragma once

#include <memory>
#include <string>

#include "base/os/files.h"
#include "gate/acts/port_uses.h"
#include "gate/confine/client_count.h"
#include "gate/outside/ssh_transfer.h"

namespace toolgate::gate {

class GitDoor {
 public:
  // Beside the socket of a ScriptDoor, which must outlive it.
  GitDoor(const std::string& script_socket, Session& session, PortUses::FindEgress egress)
      : folder_(parent_path(script_socket)), session_(session), egress_(std::move(egress)) {}

  // Before any of its commands runs.
  Result<> open();
  // For the commands that have this door.
  PortUses::Terms port_terms();
  // Before their broker goes.
  void end_transfers() { transfers_.cancel_all(); }

 private:
  Result<> ready_git();
  Task<> accept_from_git(Fd listener);
  Task<> accept_from_gh(Fd listener);
  Task<> serve(Fd socket);
  Task<Result<std::string>> sign(std::string object);
  Task<Result<>> transfer(Connection& client, std::vector<std::string> words);

  std::string folder_;
  Session& session_;
  PortUses::FindEgress egress_;
  UsersGit git_{session_.info.project};
  bool is_git_ready_ = false;
  ClientCount clients_;
  TaskSet transfers_;
  TaskSet accepting_;
};

}  // namespace toolgate::gate
