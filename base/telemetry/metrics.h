// What a process counts, in Prometheus's text format. Only the loop touches it.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace toolgate::inline base {

struct Gauge {
  // Counts one while it exists.
  class Held {
   public:
    explicit Held(Gauge& gauge) : gauge_(gauge) { ++gauge_.value; }
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held() { --gauge_.value; }

   private:
    Gauge& gauge_;
  };

  std::int64_t value = 0;
};

// No label names a person, a server or a tool, since anybody may read them. Each must be a literal.
class Metrics {
 public:
  void count_call(std::string_view verdict, std::string_view outcome) {
    ++calls_[{verdict, outcome}];
  }
  void time_request(std::string_view method, std::chrono::duration<double> time);
  std::string text() const;

  bool is_served = false;  // Or else no request needs to be timed.
  Gauge sessions;
  Gauge waiting_prompts;
  Gauge is_ready;
  std::int64_t refused_tokens = 0;
  std::int64_t passed_requests = 0;

 private:
  static constexpr std::array bucket_seconds{0.001, 0.005, 0.02, 0.1, 0.5, 2.0, 10.0, 60.0, 300.0};

  struct Histogram {
    std::array<std::int64_t, bucket_seconds.size() + 1> counts{};
    double sum = 0;
  };

  std::map<std::pair<std::string_view, std::string_view>, std::int64_t> calls_;
  std::map<std::string_view, Histogram> requests_;
};

Metrics& metrics();

}  // namespace toolgate::inline base
