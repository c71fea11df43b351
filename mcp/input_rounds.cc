#include "mcp/input_rounds.h"

#include <algorithm>
#include <ranges>

#include "base/digest.h"
#include "base/scope_exit.h"
#include "mcp/eras.h"
#include "mcp/replicas.h"

namespace toolgate::mcp {
namespace {

constexpr Duration longest_parking = std::chrono::hours(1);
constexpr std::size_t max_parked = 1024;
constexpr std::size_t max_parked_bytes = 4 * rpc::max_message_bytes;

constexpr std::string_view log_levels[] = {"debug", "info",     "notice", "warning",
                                           "error", "critical", "alert",  "emergency"};

// What a retry must repeat.
std::string subject_of(std::string_view method, Json params) {
  const Json arguments = params["arguments"];
  return sha256({method, "\n", params["name"].text(), "\n", params["uri"].text(), "\n",
                 arguments.is_object() ? canonical_json(arguments) : "{}"});
}

}  // namespace

Task<rpc::Reply> InputRounds::answer(const rpc::Request& request, std::string capabilities) {
  auto taken = take_up(request);
  if (!taken) co_return std::unexpected(taken.error());
  Errand& errand = **taken;
  const bool is_new = request.params()["requestState"].is_missing();
  errand.attending = &request;
  errand.taken_up.notify();
  errand.declared = std::move(capabilities);
  errand.level = request.params()["_meta"][meta::log_level].text();
  const auto place = attended_.insert(attended_.end(), &errand);
  const ScopeExit leave([&] { attended_.erase(place); });
  if (is_new) errand.start(work_);

  while (true) {
    if (errand.is_task) co_return tasks_.keep(std::move(*taken));
    if (!errand.reply) adopt_questions(errand);
    // Those that are asked together go out together, though one has to be recorded first.
    if (errand.has_questions()) {
      co_await idle();
      co_await within(std::chrono::seconds(1), errand.until_questions_are_in());
    }
    if (errand.has_questions()) break;
    if (errand.reply) co_return stateless_reply(request.method, std::move(*errand.reply));
    co_await errand.changed.changed();
  }
  JsonObject result;
  result.string("resultType", "input_required").raw("inputRequests", errand.show_questions());
  co_return result.string("requestState", park(std::move(*taken))).take();
}

Task<rpc::Reply> InputRounds::ask_anyone(const std::string& topic, std::string key,
                                         std::string method, std::string params) {
  std::vector<Errand*> candidates = tasks_.errands();
  for (const Parked& parked : parked_) candidates.push_back(parked.errand.get());
  candidates.insert(candidates.end(), attended_.begin(), attended_.end());
  std::erase_if(candidates, [&](const Errand* errand) {
    return topic.empty() || errand->topic != topic || errand->reply || !errand->takes(method);
  });
  // One that has a question already is likely waiting for that one's answer.
  std::ranges::stable_partition(candidates, &Errand::has_questions);
  if (!candidates.empty())
    return candidates.back()->ask(std::move(key), std::move(method), std::move(params));

  std::erase_if(unassigned_, [](const auto& input) { return input->is_over(); });
  return wait_for_answer(unassigned_, {std::move(key), std::move(method), std::move(params)},
                         [this] {
                           for (Errand* errand : attended_ | std::views::reverse)
                             errand->changed.notify();
                         });
}

void InputRounds::abandon() {
  parked_.clear();
  tasks_.abandon();
}

void InputRounds::log(Json params) {
  const auto rank = [](std::string_view level) { return std::ranges::find(log_levels, level); };
  const auto* severity = rank(params["level"].string().value_or("debug"));
  for (const Errand* errand : attended_ | std::views::reverse) {
    if (errand->level.empty() || severity < rank(errand->level)) continue;
    errand->attending->notify("notifications/message", params.raw());
    return;
  }
}

std::expected<std::unique_ptr<Errand>, rpc::RpcError> InputRounds::take_up(
    const rpc::Request& request) {
  const Json params = request.params();
  if (auto fault = fault_in_responses(params)) return std::unexpected(std::move(*fault));
  const Json responses = params["inputResponses"];
  const Json state = params["requestState"];
  if (state.is_missing()) {
    auto errand = std::make_unique<Errand>(request.method, without_stateless_fields(params));
    errand->early_responses = responses.raw();
    return errand;
  }

  const auto found = std::ranges::find(parked_, state.text(), &Parked::state);
  if (found == parked_.end()) {
    return rpc_error(rpc::ErrorCode::invalid_params,
                     R"("requestState" is unknown, used or expired; make the request anew)");
  }
  std::unique_ptr<Errand> errand = std::move(found->errand);
  parked_.erase(found);
  if (subject_of(request.method, params) !=
      subject_of(errand->plain.method, errand->plain.params()))
    return rpc_error(rpc::ErrorCode::invalid_params,
                     R"("requestState" was for another request, and is void now)");
  errand->take_responses(responses);
  return errand;
}

void InputRounds::adopt_questions(Errand& errand) {
  std::erase_if(unassigned_, [&](const auto& input) {
    if (!errand.takes(input->method)) return false;
    errand.inputs.push_back(input);
    return true;
  });
}

std::string InputRounds::park(std::unique_ptr<Errand> errand) {
  std::size_t bytes = 0;
  for (const Parked& other : parked_) bytes += other.errand->plain.params_text.size();
  for (; parked_.size() >= max_parked || bytes > max_parked_bytes; parked_.pop_front())
    bytes -= parked_.front().errand->plain.params_text.size();

  errand->attending = nullptr;
  parked_.push_back({own_replica() + random_hex(24),
                     std::chrono::steady_clock::now() + longest_parking, std::move(errand)});
  if (expiry_.empty()) expiry_.start(expire_parked());
  return parked_.back().state;
}

Task<> InputRounds::expire_parked() {
  while (!parked_.empty()) {
    const auto left = parked_.front().expiry - std::chrono::steady_clock::now();
    if (left.count() > 0) {
      co_await sleep_for(std::chrono::ceil<Duration>(left));
    } else {
      parked_.pop_front();
    }
  }
}

}  // namespace toolgate::mcp
