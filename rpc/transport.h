// Carries whole messages. It knows framing, and leaves their meaning to a peer.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/async/task.h"
#include "base/json.h"

namespace toolgate::rpc {

// The way back for one incoming message, where a transport keeps them apart. It closes when the
// last request of that message lets go of it.
class Lane {
 public:
  virtual ~Lane() = default;
  // False if its connection has broken, and is not taken up again soon.
  virtual Task<bool> until_heard() = 0;
  virtual void send(std::string message) = 0;
  virtual void answer(std::string response) = 0;
};
using LanePtr = std::shared_ptr<Lane>;

class Transport {
 public:
  class Receiver {
   public:
    virtual void on_message(std::string_view text, const LanePtr& lane) = 0;
    virtual void on_oversize(std::string_view head, std::string_view tail) = 0;
    // For a transport on which one request can fail alone.
    virtual bool awaits(Json id) const = 0;
    virtual void on_lost(Json id, std::string_view why) = 0;
    virtual void on_never_ran(Json id, std::string_view why) { on_lost(id, why); }

   protected:
    ~Receiver() = default;
  };

  virtual ~Transport() = default;

  // Ends when the other side does.
  virtual Task<> receive(Receiver& receiver) = 0;
  virtual void send(std::string message) = 0;

  // Bytes sent that the other side has not taken yet.
  virtual std::size_t backlog() const = 0;
  virtual Task<> backlog_below(std::size_t bytes) = 0;
};

// Between JSON tokens line ends are only space. To a reader that frames by them, they would make a
// message of what was judged as an argument.
void put_on_one_line(std::string& message);

}  // namespace toolgate::rpc
