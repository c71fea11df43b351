#include "mcp/served_tasks.h"

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "base/time_text.h"
#include "mcp/eras.h"
#include "mcp/replicas.h"

namespace toolgate::mcp {
namespace {

using namespace std::chrono_literals;

constexpr Duration result_lifetime = 1h;
constexpr std::size_t max_tasks = 1024;
constexpr std::size_t max_task_bytes = 4 * rpc::max_message_bytes;

std::size_t bytes_held_by(const Errand& errand) {
  return errand.plain.params_text.size() +
         (errand.reply && *errand.reply ? (*errand.reply)->size() : 0);
}

std::string as_part_of_task(const std::string& object, const std::string& id) {
  return with_meta(Json::trusted(object), meta::task, JsonObject().string("taskId", id).take());
}

Task<> put_to_client(std::shared_ptr<Input> input, rpc::Peer& client, std::string task) {
  Task<rpc::Reply> asking = client.request(input->method, as_part_of_task(input->params, task));
  auto answer = co_await unless(std::move(asking), wait_for(input->withdrawn.changed()));
  if (answer) input->answer.resolve(std::move(*answer));
}

}  // namespace

// Only the core counts a tool's own error as a failure.
std::string_view ServedTasks::Kept::status() const {
  if (errand->is_cancelled) return "cancelled";
  if (!errand->reply) return errand->has_questions() ? "input_required" : "working";
  const rpc::Reply& reply = *errand->reply;
  const bool has_failed =
      !reply || (form == Form::core && Json::trusted(*reply)["isError"].boolean() == true);
  return has_failed ? "failed" : "completed";
}

JsonObject ServedTasks::Kept::described() const {
  const auto until = has_ended() ? errand->changed_at : std::chrono::system_clock::now();
  const auto age = std::chrono::duration_cast<Duration>(until - created);
  const bool is_core = form == Form::core;
  JsonObject task;
  task.string("taskId", id).string("status", status());
  // A client may never fetch the result of a task that has failed.
  std::string remark = has_ended() ? "" : errand->remark;
  if (status() == "failed") {
    const rpc::Reply& reply = *errand->reply;
    const auto parts = reply ? Json::trusted(*reply)["content"].elements() : std::vector<Json>();
    if (!reply) remark = reply.error().message();
    if (!parts.empty()) remark = parts.front()["text"].text();
  }
  if (!remark.empty()) task.string("statusMessage", cut(remark, 2000));
  task.string("createdAt", utc_text(created));
  task.string("lastUpdatedAt", utc_text(std::max(created, errand->changed_at)));
  task.integer(std::string_view(is_core ? "ttl" : "ttlMs"),
               (std::max(age, Duration()) + result_lifetime).count());
  task.integer(std::string_view(is_core ? "pollInterval" : "pollIntervalMs"),
               std::clamp<Duration>(age / 4, 100ms, 2s).count());
  return task;
}

rpc::Reply ServedTasks::keep(std::unique_ptr<Errand> errand) {
  errand->attending = nullptr;
  const auto task = add(std::move(errand), Form::extension);
  if (!task) return std::unexpected(task.error());
  return task->described().string("resultType", "task").take();
}

rpc::Reply ServedTasks::answer(const rpc::Request& request) {
  const Json params = request.params();
  if (!params["_meta"][meta::capabilities]["extensions"][tasks_extension].is_object()) {
    return rpc_error(
        rpc::ErrorCode::missing_capability, "the request must declare the tasks extension",
        JsonObject().raw("requiredCapabilities", with_extension("{}", tasks_extension)).take());
  }
  const auto task = find(params, Form::extension);
  if (!task) return std::unexpected(task.error());
  Errand& errand = *task->errand;
  if (request.method == "tasks/cancel") errand.cancel();
  if (request.method == "tasks/update") {
    if (auto fault = fault_in_responses(params)) return std::unexpected(std::move(*fault));
    errand.take_responses(params["inputResponses"]);
  }
  if (request.method != "tasks/get") return "{}";

  JsonObject described = task->described();
  if (errand.reply) {
    const rpc::Reply reply = stateless_reply(errand.plain.method, *errand.reply);
    reply ? described.raw("result", *reply) : described.raw("error", reply.error().json);
  } else if (errand.has_questions()) {
    described.raw("inputRequests", errand.show_questions());
  }
  return described.take();
}

Task<rpc::Reply> ServedTasks::start_in_session(const rpc::Request& call, std::string capabilities) {
  auto errand = std::make_unique<Errand>(call.method, call.params_text);
  errand->declared = with_extension(capabilities, tasks_extension);
  errand->is_task = true;
  const auto task = add(std::move(errand), Form::core);
  if (!task) co_return std::unexpected(task.error());
  std::string created = JsonObject().raw("task", task->described().take()).take();
  task->errand->start(work_);
  // A request that is wrong makes no task.
  if (const auto& reply = task->errand->reply; reply && !*reply) {
    tasks_.pop_back();
    co_return *reply;
  }
  co_return created;
}

Task<rpc::Reply> ServedTasks::answer_in_session(const rpc::Request& request, rpc::Peer& client) {
  const std::string& method = request.method;
  if (method == "tasks/list") {
    forget_old();
    std::vector<std::string> listed;
    for (const Kept& task : tasks_) {
      if (task.form == Form::core) listed.push_back(task.described().take());
    }
    return ready<rpc::Reply>(JsonObject().raw("tasks", json_array(listed)).take());
  }
  if (method != "tasks/get" && method != "tasks/cancel" && method != rpc::task_result_method) {
    return ready<rpc::Reply>(rpc_error(rpc::ErrorCode::method_not_found,
                                       format("unknown method {}", visible(cut(method, 100)))));
  }
  const auto task = find(request.params(), Form::core);
  if (!task) return ready<rpc::Reply>(std::unexpected(task.error()));
  if (method == rpc::task_result_method) return result_of(*task, client);
  if (method == "tasks/cancel") {
    if (task->has_ended())
      return ready<rpc::Reply>(rpc_error(rpc::ErrorCode::invalid_params, "the task has ended"));
    task->errand->cancel();
  }
  return ready<rpc::Reply>(task->described().take());
}

Task<rpc::Reply> ServedTasks::result_of(Kept task, rpc::Peer& client) {
  Errand& errand = *task.errand;
  std::set<std::shared_ptr<Input>> sent;
  TaskSet asking;
  while (!task.has_ended()) {
    for (const auto& input : Inputs(errand.inputs)) {
      if (!input->is_over() && sent.insert(input).second)
        asking.start(put_to_client(input, client, task.id));
    }
    co_await errand.changed.changed();
  }
  if (!errand.reply) co_return rpc_error(rpc::ErrorCode::invalid_params, "the task was cancelled");
  if (!*errand.reply) co_return *errand.reply;
  co_return as_part_of_task(**errand.reply, task.id);
}

std::vector<Errand*> ServedTasks::errands() const {
  std::vector<Errand*> running;
  for (const Kept& task : tasks_) {
    if (!task.has_ended()) running.push_back(task.errand.get());
  }
  return running;
}

void ServedTasks::abandon() {
  for (const Kept& task : std::exchange(tasks_, {})) task.errand->cancel();
}

std::expected<ServedTasks::Kept, rpc::RpcError> ServedTasks::add(std::unique_ptr<Errand> errand,
                                                                 Form form) {
  forget_old();
  std::size_t bytes = 0;
  for (const Kept& task : tasks_) bytes += bytes_held_by(*task.errand);
  while (tasks_.size() >= max_tasks || bytes > max_task_bytes) {
    const auto ended = std::ranges::find_if(tasks_, &Kept::has_ended);
    if (ended == tasks_.end()) {
      return rpc_error(rpc::ErrorCode::internal_error,
                       format("the call is cancelled: the limit of {} running tasks, or {} MiB in "
                              "them, is reached",
                              max_tasks, max_task_bytes >> 20U));
    }
    bytes -= bytes_held_by(*ended->errand);
    tasks_.erase(ended);
  }
  return tasks_.emplace_back(Kept{own_replica() + random_hex(24), form, std::move(errand)});
}

std::expected<ServedTasks::Kept, rpc::RpcError> ServedTasks::find(Json params, Form form) {
  forget_old();
  const auto found = std::ranges::find(tasks_, params["taskId"].text(), &Kept::id);
  if (found == tasks_.end() || found->form != form)
    return rpc_error(rpc::ErrorCode::invalid_params, "the task is unknown or has expired");
  return *found;
}

void ServedTasks::forget_old() {
  tasks_.remove_if([limit = std::chrono::system_clock::now() - result_lifetime](const Kept& task) {
    return task.has_ended() && task.errand->changed_at < limit;
  });
}

}  // namespace toolgate::mcp
