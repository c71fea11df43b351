// The socket by which `toolgate serve` in a sandbox has the gate run a `serve` outside, as its
// child. That one decides, records and starts sandboxes as any does, but never asks its client.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/async/event_loop.h"
#include "gate/confine/client_count.h"
#include "gate/confine/serve_words.h"
#include "gate/session/session.h"

namespace toolgate::gate {

class ServeDoor {
 public:
  // The session must outlive it. Those gates share its memory.
  static Result<std::unique_ptr<ServeDoor>> open(const std::string& script_socket, Session& session,
                                                 std::vector<DeclaredServe> declared);
  ServeDoor(Fd listener, Session& session, std::vector<DeclaredServe> declared);

  void refuse_all(std::string reason) { refusal_ = std::move(reason); }

  // Once the sandbox has ended, its gates get a moment to stop their servers and end their records.
  bool is_in_use() const { return !clients_.is_below(1); }
  Task<> until_unused() { return clients_.until_below(1); }

 private:
  Task<> accept_all(Fd listener);
  Task<> serve(Fd client);
  Task<Result<>> start_and_attend(Stream& client);

  Session& session_;
  std::vector<DeclaredServe> declared_;
  std::string refusal_;
  ClientCount clients_;
  TaskSet tasks_;
};

}  // namespace toolgate::gate
