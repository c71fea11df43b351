#include "base/telemetry/metrics.h"

#include <algorithm>

#include "base/format.h"

namespace toolgate::inline base {
namespace {

std::string metric_heading(std::string_view name, std::string_view type, std::string_view help) {
  return format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

std::string single_metric(std::string_view name, std::int64_t value, std::string_view help) {
  return metric_heading(name, name.ends_with("_total") ? "counter" : "gauge", help) +
         format("{} {}\n", name, value);
}

}  // namespace

void Metrics::time_request(std::string_view method, std::chrono::duration<double> time) {
  Histogram& histogram = requests_[method];
  ++histogram.counts.at(static_cast<std::size_t>(
      std::ranges::lower_bound(bucket_seconds, time.count()) - bucket_seconds.begin()));
  histogram.sum += time.count();
}

std::string Metrics::text() const {
  std::string text =
      single_metric("toolgate_ready", is_ready.value,
                    "1 if calls can be recorded, and so can run.") +
      single_metric("toolgate_sessions", sessions.value, "Sessions that this process has.") +
      single_metric("toolgate_waiting_prompts", waiting_prompts.value,
                    "Calls that wait for an answer.") +
      single_metric("toolgate_refused_tokens_total", refused_tokens, "Requests that got 401.") +
      single_metric("toolgate_passed_requests_total", passed_requests,
                    "Requests that went on to another replica.");
  text += metric_heading("toolgate_calls_total", "counter", "Calls that have ended.");
  for (const auto& [labels, count] : calls_) {
    text += format("toolgate_calls_total{{verdict=\"{}\",outcome=\"{}\"}} {}\n", labels.first,
                   labels.second, count);
  }
  constexpr std::string_view name = "mcp_server_operation_duration_seconds";
  text += metric_heading(name, "histogram", "How long requests took, with any wait for an answer.");
  for (const auto& [method, histogram] : requests_) {
    const std::string label = format("mcp_method_name=\"{}\"", method);
    std::int64_t count = 0;
    for (std::size_t at = 0; at < histogram.counts.size(); ++at) {
      count += histogram.counts.at(at);
      text +=
          format("{}_bucket{{{},le=\"{}\"}} {}\n", name, label,
                 at < bucket_seconds.size() ? format("{}", bucket_seconds.at(at)) : "+Inf", count);
    }
    text += format("{0}_sum{{{1}}} {2}\n{0}_count{{{1}}} {3}\n", name, label, histogram.sum, count);
  }
  return text;
}

Metrics& metrics() {
  static Metrics& instance = *new Metrics;
  return instance;
}

}  // namespace toolgate::inline base
