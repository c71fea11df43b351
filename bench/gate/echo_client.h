// An MCP client of either era that calls the tool `echo`, on one HTTP connection. Failures throw.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "bench/gate/http_stream.h"

namespace toolgate {

inline constexpr const char* bench_token = "a-token-for-the-benchmark";

class EchoClient {
 public:
  enum class Era : std::uint8_t { legacy, modern };
  using Microseconds = std::chrono::duration<double, std::micro>;

  // `name` tells this client's replies from another's.
  EchoClient(int port, Era era, std::size_t name, std::string_view token = bench_token);

  // The reply must hold the text that this very call sent.
  Microseconds time_call();
  // Any tool, in the legacy era. Returns the reply.
  std::string call(std::string_view tool, std::string_view arguments);

 private:
  HttpStream::Message post(std::string_view body);

  HttpStream stream_;
  std::size_t name_;
  std::size_t calls_ = 0;
  std::string head_;
  std::string_view meta_;
};

}  // namespace toolgate
