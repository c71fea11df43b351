// A request as a span, by OpenTelemetry's conventions for MCP. Its context travels in `_meta`.
#pragma once

#include "base/json.h"
#include "base/telemetry/traces.h"
#include "rpc/reply.h"

namespace toolgate::mcp {

inline constexpr std::string_view traceparent_key = "traceparent";

class RequestSpan {
 public:
  // `params` then name this span as their parent. It holds no argument and no result.
  RequestSpan(SpanKind kind, const std::string& method, std::string& params);

  void set(std::string key, std::string value) { span_.set(std::move(key), std::move(value)); }
  // Without this, it was cancelled.
  void end(const rpc::Reply& reply);

 private:
  Span span_;
};

}  // namespace toolgate::mcp
