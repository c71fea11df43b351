// OpenTelemetry's spans, sent as OTLP over HTTP where the usual OTEL_ variables say.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/async/task.h"
#include "base/result.h"

namespace toolgate::inline base {

// As OTLP numbers them.
enum class SpanKind : std::uint8_t { server = 2, client = 3 };

// It ends when it is destroyed, and is sent if a Tracer exists.
class Span {
 public:
  // With no valid W3C `traceparent`, it begins a trace.
  Span(std::string name, SpanKind kind, std::string_view traceparent);
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span();

  // For its children.
  std::string traceparent() const;
  void set(std::string key, std::string value);
  // An empty one takes the error back.
  void set_error(std::string type) { error_ = std::move(type); }

 private:
  std::string encoded() const;

  std::string name_;
  SpanKind kind_;
  std::string trace_;
  std::string parent_;
  std::string id_;
  bool is_sampled_ = true;
  std::vector<std::pair<std::string, std::string>> attributes_;
  std::string error_;
  std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
};

// At most one exists.
class Tracer {
 public:
  // Null unless a variable names an endpoint.
  static std::unique_ptr<Tracer> from_environment();
  static bool is_on();

  virtual ~Tracer() = default;
  // Waits a moment for what has not been sent.
  virtual Task<> flush() = 0;
};

}  // namespace toolgate::inline base
