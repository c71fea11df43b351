#include "mcp/input_rounds.h"

#include <algorithm>
#include <ranges>
#include <set>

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
  return sha256({method, "\n", params["name"].string().value_or(""), "\n",
                 params["uri"].string().value_or(""), "\n",
                 arguments.is_object() ? canonical_json(arguments) : "{}"});
}

bool are_responses(Json responses) {
  return responses.is_missing() ||
         (responses.is_object() &&
          std::ranges::all_of(responses.members(), &Json::is_object, &JsonMember::value));
}

}  // namespace

struct InputRounds::Input {
  std::string key;
  std::string method;
  std::string params;
  std::string shown_as;  // Empty until the client has seen it, so no answer to another reaches it.
  Future<rpc::Reply> answer;

  bool is_over() const { return answer.is_resolved(); }
};

// One request's work, from its first round to its last.
class InputRounds::Errand final : public rpc::Caller {
 public:
  Errand() = default;
  Errand(const Errand&) = delete;
  Errand& operator=(const Errand&) = delete;
  virtual ~Errand() {
    task.cancel_all();
    for (const auto& input : inputs)
      input->answer.resolve(rpc::delivery_error("the client did not answer"));
  }

  const std::string& capabilities() const override { return declared; }
  const std::string& log_level() const override { return level; }

  Task<> until_attended() override {
    while (attending == nullptr) co_await taken_up.changed();
  }
  void set_topic(const std::string& name) override { topic = name; }

  Task<rpc::Reply> ask(std::string key, std::string method, std::string params) override {
    const Json early =
        key.starts_with(rpc::own_input_key) ? Json() : Json::trusted(early_responses)[key];
    if (early.is_object() && used_early.insert(key).second)
      return ready<rpc::Reply>(std::string(early.raw()));
    return wait_for_answer(inputs, {std::move(key), std::move(method), std::move(params)},
                           [this] { changed.notify(); });
  }

  std::shared_ptr<void> expect_question() override {
    ++expected;
    return {nullptr, [this](void*) {
              --expected;
              changed.notify();
            }};
  }

  Task<> until_questions_are_in() {
    while (has_questions() && inputs.size() < expected) co_await changed.changed();
  }

  Task<> run(const Work& work) {
    reply = co_await work(plain);
    changed.notify();
  }

  bool takes(const std::string& method) const {
    return Json::trusted(declared)[method.substr(0, method.find('/'))].is_object();
  }

  bool has_questions() {
    std::erase_if(inputs, [](const auto& input) { return input->is_over(); });
    return !inputs.empty();
  }

  std::string show_questions() {
    JsonObject requests;
    std::set<std::string> keys;
    for (const auto& input : inputs) {
      input->shown_as = input->key;
      for (int n = 2; !keys.insert(input->shown_as).second; ++n)
        input->shown_as = format("{}-{}", input->key, n);
      JsonObject request;
      request.string("method", input->method)
          .raw("params", input->params.empty() ? "{}" : input->params);
      requests.raw(input->shown_as, request.take());
    }
    return requests.take();
  }

  rpc::Request plain;                       // As the work sees it.
  const rpc::Request* attending = nullptr;  // Null while it is parked.
  std::string declared;
  std::string level;
  std::string early_responses;  // That came before any question.
  std::set<std::string> used_early;
  Inputs inputs;
  std::size_t expected = 0;
  std::optional<rpc::Reply> reply;
  Condition changed;
  Condition taken_up;
  std::string topic;
  std::string state;
  std::chrono::steady_clock::time_point expiry;
  TaskSet task;
};

InputRounds::InputRounds(Work work) : work_(std::move(work)) {}
InputRounds::~InputRounds() = default;

Task<rpc::Reply> InputRounds::answer(const rpc::Request& request, std::string capabilities) {
  auto taken = take_up(request);
  if (!taken) co_return std::unexpected(taken.error());
  Errand& errand = **taken;
  errand.attending = &request;
  errand.taken_up.notify();
  errand.declared = std::move(capabilities);
  errand.level = request.params()["_meta"][meta::log_level].string().value_or("");
  const auto place = attended_.insert(attended_.end(), &errand);
  const ScopeExit leave([&] { attended_.erase(place); });
  if (errand.state.empty()) errand.task.start(errand.run(work_));

  while (true) {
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
  std::vector<Errand*> candidates;
  candidates.reserve(parked_.size() + attended_.size());
  for (const auto& errand : parked_) candidates.push_back(errand.get());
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

void InputRounds::abandon_parked() {
  parked_.clear();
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

Task<rpc::Reply> InputRounds::wait_for_answer(Inputs& queue, Input input,
                                              std::function<void()> announce) {
  const Future<rpc::Reply> answer = input.answer;
  queue.push_back(std::make_shared<Input>(std::move(input)));
  announce();
  const ScopeExit withdraw([&] { answer.resolve(); });
  co_return co_await answer;
}

std::expected<std::unique_ptr<InputRounds::Errand>, rpc::RpcError> InputRounds::take_up(
    const rpc::Request& request) {
  const Json params = request.params();
  const Json responses = params["inputResponses"];
  if (!are_responses(responses))
    return rpc_error(rpc::ErrorCode::invalid_params,
                     R"("inputResponses" must map keys to objects)");

  const Json state = params["requestState"];
  if (state.is_missing()) {
    auto errand = std::make_unique<Errand>();
    errand->plain = {.method = request.method,
                     .params_text = without_stateless_fields(params),
                     .caller = errand.get()};
    if (request.progress) {
      errand->plain.progress = [&attending = errand->attending](Json progress) {
        if (attending != nullptr && attending->progress) attending->progress(progress);
      };
    }
    errand->early_responses = responses.raw();
    return errand;
  }

  const auto found = std::ranges::find(parked_, state.string().value_or(""), &Errand::state);
  if (found == parked_.end()) {
    return rpc_error(rpc::ErrorCode::invalid_params,
                     R"("requestState" is unknown, used or expired; make the request anew)");
  }
  std::unique_ptr<Errand> errand = std::move(*found);
  parked_.erase(found);
  if (subject_of(request.method, params) !=
      subject_of(errand->plain.method, errand->plain.params()))
    return rpc_error(rpc::ErrorCode::invalid_params,
                     R"("requestState" was for another request, and is void now)");
  for (const auto& input : errand->inputs) {
    if (const Json response = responses[input->shown_as];
        !input->shown_as.empty() && response.is_object())
      input->answer.resolve(std::string(response.raw()));
  }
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
  for (const auto& other : parked_) bytes += other->plain.params_text.size();
  for (; parked_.size() >= max_parked || bytes > max_parked_bytes; parked_.pop_front())
    bytes -= parked_.front()->plain.params_text.size();

  errand->attending = nullptr;
  errand->state = own_replica() + random_hex(24);
  errand->expiry = std::chrono::steady_clock::now() + longest_parking;
  parked_.push_back(std::move(errand));
  if (expiry_.empty()) expiry_.start(expire_parked());
  return parked_.back()->state;
}

Task<> InputRounds::expire_parked() {
  while (!parked_.empty()) {
    const auto left = parked_.front()->expiry - std::chrono::steady_clock::now();
    if (left.count() > 0) {
      co_await sleep_for(std::chrono::ceil<Duration>(left));
    } else {
      parked_.pop_front();
    }
  }
}

}  // namespace toolgate::mcp
