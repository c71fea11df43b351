#include "base/telemetry/traces.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "base/async/event_loop.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/net/http_client.h"
#include "base/os/process.h"
#include "base/text.h"

namespace toolgate::inline base {
namespace {

using Pairs = std::map<std::string, std::string>;

constexpr std::size_t max_queued_spans = 8192;

// Of the one for traces and the general one, the first that is set.
std::string exporter_setting(std::string_view name) {
  const std::string own = environment_variable(format("OTEL_EXPORTER_OTLP_TRACES_{}", name));
  return own.empty() ? environment_variable(format("OTEL_EXPORTER_OTLP_{}", name)) : own;
}

double number_or(const std::string& text, double usual) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == '\0' && number >= 0 && number < 1e9 ? number : usual;
}

Duration milliseconds_or(const std::string& text, double usual) {
  return Duration(static_cast<Duration::rep>(number_or(text, usual)));
}

Pairs pairs_in(std::string_view list) {
  Pairs pairs;
  for (const std::string_view pair : split(list, ',')) {
    if (const std::size_t sign = pair.find('='); sign != std::string_view::npos) {
      pairs[std::string(without_spaces_around(pair.substr(0, sign)))] =
          percent_decode(without_spaces_around(pair.substr(sign + 1)));
    }
  }
  return pairs;
}

bool is_trace_number(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::string bytes_of_id(std::string_view hex) {
  std::string bytes;
  for (; !hex.empty(); hex.remove_prefix(2))
    bytes += static_cast<char>(std::stoi(std::string(hex.substr(0, 2)), nullptr, 16));
  return bytes;
}

// Here and below, the numbers are those of the fields in OTLP's messages.
void add_attribute(protozero::pbf_writer& to, protozero::pbf_tag_type field, const std::string& key,
                   const std::string& value) {
  protozero::pbf_writer pair(to, field);
  pair.add_string(1, key);
  protozero::pbf_writer(pair, 2).add_string(1, value);
}

class Exporter final : public Tracer {
 public:
  static inline Exporter* current = nullptr;

  Exporter(WebUrl url, Pairs headers) : url_(std::move(url)) {
    for (auto& [name, value] : headers) {
      if (is_header_name(name) && visible(value) == value) head_.set(name, std::move(value));
    }
    head_.set("Content-Type", "application/x-protobuf");
    resource_.try_emplace("service.name", "toolgate");
    resource_.try_emplace("service.version", TOOLGATE_VERSION);
    if (std::string name = environment_variable("OTEL_SERVICE_NAME"); !name.empty())
      resource_["service.name"] = std::move(name);
    const std::string sampler = ascii_lower(environment_variable("OTEL_TRACES_SAMPLER"));
    follows_parent_ = sampler.empty() || sampler.starts_with("parentbased_");
    if (sampler.ends_with("always_off")) share_ = 0;
    if (sampler.ends_with("traceidratio"))
      share_ = number_or(environment_variable("OTEL_TRACES_SAMPLER_ARG"), 1);
    current = this;
  }
  Exporter(const Exporter&) = delete;
  Exporter& operator=(const Exporter&) = delete;
  ~Exporter() override { current = nullptr; }

  bool samples(const std::string& trace, std::optional<bool> parents_choice) const {
    if (follows_parent_ && parents_choice) return *parents_choice;
    return static_cast<double>(std::stoul(trace.substr(24), nullptr, 16)) < share_ * 0x1p32;
  }

  void add(std::string span) {
    if (queued_.size() < max_queued_spans) queued_.push_back(std::move(span));
    if (queued_.size() == max_queued_spans / 4) is_due_.notify();
    if (sending_.empty()) sending_.start(send_all());
  }

  Task<> flush() override {
    delay_ = {};
    is_due_.notify();
    if (!sending_.empty()) co_await within(std::chrono::seconds(2), wait_for(all_sent_.changed()));
  }

 private:
  Task<> send_all() {
    while (!queued_.empty()) {
      co_await within(delay_, wait_for(is_due_.changed()));
      const auto sent = co_await within(timeout_, send(take_request()));
      const Result<> outcome = sent.value_or(fail("{} does not answer", url_.origin()));
      if (!std::exchange(is_failing_, !outcome)) log_failure("traces are lost", outcome);
    }
    all_sent_.notify();
  }

  Task<Result<>> send(std::string request) {
    auto answer = co_await client_.send(url_, head_, std::move(request));
    if (!answer) co_return std::unexpected(answer.error());
    std::ignore = co_await answer->read_all(max_http_head_bytes);
    if (answer->head.status / 100 == 2) co_return Result<>();
    co_return fail("{} answered with the status {}", url_.origin(), answer->head.status);
  }

  std::string take_request() {
    std::string request;
    protozero::pbf_writer whole(request);
    {
      protozero::pbf_writer of_resource(whole, 1);
      {
        protozero::pbf_writer resource(of_resource, 1);
        for (const auto& [key, value] : resource_) add_attribute(resource, 1, key, value);
      }
      protozero::pbf_writer of_scope(of_resource, 2);
      protozero::pbf_writer(of_scope, 1).add_string(1, "toolgate");
      for (const std::string& span : std::exchange(queued_, {})) of_scope.add_message(2, span);
    }
    return request;
  }

  WebUrl url_;
  HttpHead head_{.method = "POST"};
  Pairs resource_ = pairs_in(environment_variable("OTEL_RESOURCE_ATTRIBUTES"));
  Duration delay_ = milliseconds_or(environment_variable("OTEL_BSP_SCHEDULE_DELAY"), 5000);
  Duration timeout_ = milliseconds_or(exporter_setting("TIMEOUT"), 10'000);
  bool follows_parent_ = true;
  double share_ = 1;
  bool is_failing_ = false;
  std::vector<std::string> queued_;
  HttpClient client_{{.max_unread_bytes = max_http_head_bytes, .spares_libcurl_on_loopback = true}};
  Condition is_due_;
  Condition all_sent_;
  TaskSet sending_;
};

}  // namespace

Span::Span(std::string name, SpanKind kind, std::string_view traceparent)
    : name_(std::move(name)), kind_(kind), id_(random_hex(8)) {
  const std::vector<std::string_view> parts = split(traceparent, '-');
  std::optional<bool> parents_choice;
  if (parts.size() >= 4 && is_trace_number(parts[1], 32) && is_trace_number(parts[2], 16) &&
      is_trace_number(parts[3], 2) && parts[1].find_first_not_of('0') != std::string::npos) {
    trace_ = parts[1];
    parent_ = parts[2];
    parents_choice = bytes_of_id(parts[3]).front() % 2 != 0;
  } else {
    trace_ = random_hex(16);
  }
  is_sampled_ = Exporter::current != nullptr && Exporter::current->samples(trace_, parents_choice);
}

Span::~Span() {
  if (is_sampled_ && Exporter::current != nullptr) Exporter::current->add(encoded());
}

std::string Span::traceparent() const {
  return format("00-{}-{}-0{:d}", trace_, id_, is_sampled_);
}

void Span::set(std::string key, std::string value) {
  if (!value.empty()) attributes_.emplace_back(std::move(key), std::move(value));
}

std::string Span::encoded() const {
  const auto nanoseconds = [](std::chrono::system_clock::time_point time) {
    return static_cast<std::uint64_t>(std::chrono::nanoseconds(time.time_since_epoch()).count());
  };
  std::string bytes;
  protozero::pbf_writer span(bytes);
  span.add_bytes(1, bytes_of_id(trace_));
  span.add_bytes(2, bytes_of_id(id_));
  span.add_bytes(4, bytes_of_id(parent_));
  span.add_string(5, name_);
  span.add_enum(6, std::to_underlying(kind_));
  span.add_fixed64(7, nanoseconds(start_));
  span.add_fixed64(8, nanoseconds(std::chrono::system_clock::now()));
  for (const auto& [key, value] : attributes_) add_attribute(span, 9, key, value);
  if (!error_.empty()) {
    add_attribute(span, 9, "error.type", error_);
    protozero::pbf_writer(span, 15).add_enum(3, 2);
  }
  return bytes;
}

// As OpenTelemetry asks, a bad setting is reported and stops nothing else.
std::unique_ptr<Tracer> Tracer::from_environment() {
  std::string endpoint = exporter_setting("ENDPOINT");
  const std::string exporters = ascii_lower(environment_variable("OTEL_TRACES_EXPORTER"));
  if (endpoint.empty() && exporters.contains("otlp")) endpoint = "http://localhost:4318";
  if (endpoint.empty() || (!exporters.empty() && !exporters.contains("otlp")) ||
      ascii_lower(environment_variable("OTEL_SDK_DISABLED")) == "true")
    return nullptr;
  if (environment_variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").empty())
    endpoint += endpoint.ends_with('/') ? "v1/traces" : "/v1/traces";
  auto url = WebUrl::parse(endpoint);
  if (ascii_lower(exporter_setting("PROTOCOL")) == "grpc")
    url = fail("the gate speaks OTLP over HTTP, usually to port 4318, and not gRPC");
  if (url)
    return std::make_unique<Exporter>(std::move(*url), pairs_in(exporter_setting("HEADERS")));
  log_line("no traces are sent to the OTLP endpoint: " + url.error().message);
  return nullptr;
}

bool Tracer::is_on() {
  return Exporter::current != nullptr;
}

}  // namespace toolgate::inline base
