#include "mcp/errand.h"

#include <algorithm>

#include "base/scope_exit.h"
#include "base/text.h"
#include "mcp/protocol.h"

namespace toolgate::mcp {

Task<rpc::Reply> wait_for_answer(Inputs& queue, Input input, std::function<void()> announce) {
  const std::shared_ptr<Input> queued =
      queue.emplace_back(std::make_shared<Input>(std::move(input)));
  announce();
  const ScopeExit withdraw([&] {
    queued->answer.resolve();
    queued->withdrawn.notify();
  });
  co_return co_await queued->answer;
}

std::optional<rpc::RpcError> fault_in_responses(Json params) {
  const Json responses = params["inputResponses"];
  if (responses.is_missing() ||
      (responses.is_object() &&
       std::ranges::all_of(responses.members(), &Json::is_object, &JsonMember::value)))
    return std::nullopt;
  return rpc_error(rpc::ErrorCode::invalid_params, R"("inputResponses" must map keys to objects)")
      .error();
}

Errand::Errand(std::string method, std::string params)
    : plain{.method = std::move(method), .params_text = std::move(params), .caller = this} {}

Errand::~Errand() {
  cancel();
}

void Errand::start(const Work& work) {
  const bool wants_progress = attending != nullptr && attending->progress;
  if (wants_progress || may_become_task()) {
    plain.progress = [this](Json progress) {
      remark = cut(progress["message"].string().value_or(remark), 1000);
      if (attending != nullptr && attending->progress) attending->progress(progress);
    };
  }
  working_.start(run(work));
}

Task<> Errand::run(const Work& work) {
  reply = co_await work(plain);
  note_change();
}

void Errand::cancel() {
  working_.cancel_all();
  for (const auto& input : inputs)
    input->answer.resolve(rpc::delivery_error("the client did not answer"));
  if (reply || is_cancelled) return;
  is_cancelled = true;
  note_change();
}

void Errand::note_change() {
  changed_at = std::chrono::system_clock::now();
  changed.notify();
}

Task<> Errand::until_attended() {
  while (attending == nullptr && !is_task) co_await taken_up.changed();
}

void Errand::go_on_as_task() {
  if (is_task || attending == nullptr || !may_become_task()) return;
  is_task = true;
  note_change();
}

Task<rpc::Reply> Errand::ask(std::string key, std::string method, std::string params) {
  const Json early =
      key.starts_with(rpc::own_input_key) ? Json() : Json::trusted(early_responses)[key];
  if (early.is_object() && used_early_.insert(key).second)
    return ready<rpc::Reply>(std::string(early.raw()));
  return wait_for_answer(inputs, {std::move(key), std::move(method), std::move(params)},
                         [this] { note_change(); });
}

std::shared_ptr<void> Errand::expect_question() {
  ++expected_;
  return {nullptr, [this](void*) {
            --expected_;
            changed.notify();
          }};
}

Task<> Errand::until_questions_are_in() {
  while (has_questions() && inputs.size() < expected_) co_await changed.changed();
}

bool Errand::takes(const std::string& method) const {
  return Json::trusted(declared)[method.substr(0, method.find('/'))].is_object();
}

bool Errand::may_become_task() const {
  return plain.method == "tools/call" &&
         Json::trusted(declared)["extensions"][tasks_extension].is_object();
}

bool Errand::has_questions() {
  std::erase_if(inputs, [](const auto& input) { return input->is_over(); });
  return !inputs.empty();
}

// A task's client tells a new question from one that it has seen by the key alone.
std::string Errand::show_questions() {
  JsonObject requests;
  if (!is_task) shown_keys_.clear();
  for (const auto& input : inputs) {
    if (!is_task || input->shown_as.empty()) {
      input->shown_as = input->key;
      for (int n = 2; !shown_keys_.insert(input->shown_as).second; ++n)
        input->shown_as = format("{}-{}", input->key, n);
    }
    JsonObject request;
    request.string("method", input->method)
        .raw("params", input->params.empty() ? "{}" : input->params);
    requests.raw(input->shown_as, request.take());
  }
  return requests.take();
}

void Errand::take_responses(Json responses) {
  for (const auto& input : inputs) {
    if (const Json response = responses[input->shown_as];
        !input->shown_as.empty() && response.is_object())
      input->answer.resolve(std::string(response.raw()));
  }
}

}  // namespace toolgate::mcp
