// As much of HTTP/1.1 as a benchmark needs, on blocking loopback sockets. It shares no code with
// the gate, whose speed would otherwise be in the baseline too. Failures throw.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/os/fd.h"

namespace toolgate {

// A socket that listens on a port of the kernel's choice.
class LoopbackPort {
 public:
  LoopbackPort();

  int socket() const { return socket_.get(); }
  int number() const { return number_; }

 private:
  Fd socket_;
  int number_ = 0;
};

class HttpStream {
 public:
  struct Message {
    std::string head;
    std::string body;

    // Empty if there is none.
    std::string field(std::string_view name) const;
  };

  explicit HttpStream(Fd socket);

  // Waits for the port to open. A read on this stream gives up after a minute.
  static HttpStream connect(int port);

  // Each line of `head` ends in CRLF. The length is added.
  void send(std::string_view head, std::string_view body) const;

  Message receive();

 private:
  void read_more();
  std::string take(std::size_t size);
  std::string take_through(std::string_view ending);

  Fd socket_;
  std::string unread_;
};

}  // namespace toolgate
