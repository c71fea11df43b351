#include "gate/acts/supervision.h"

#include <unistd.h>

#include <algorithm>

#include "base/diff.h"
#include "base/os/files.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "sandbox/supervisor/places.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t longest_compared = std::size_t{256} << 10U;
constexpr std::size_t longest_line_shown = 2000;

bool is_denied(const sandbox::Objection& act) {
  return act.effect.verdict == Verdict::deny;
}

std::string diff_of(const sandbox::Objections& acts, const std::string& project) {
  std::string diff;
  std::set<std::string_view> shown;
  for (const sandbox::Objection& act : acts) {
    if (!act.after || is_denied(act) || diff.size() > longest_compared ||
        !shown.insert(act.effect.target).second)
      continue;
    const std::string& before = act.before.value_or("");
    diff += visible(relative_path(act.effect.target, project)) + ":\n";
    const bool is_text = !before.contains('\0') && !act.after->contains('\0');
    diff +=
        is_text && before.size() + act.after->size() <= longest_compared
            ? line_diff(before, *act.after)
            : format("  ({} bytes in place of {}, not shown)\n", act.after->size(), before.size());
    if (!diff.ends_with('\n')) diff += '\n';
  }
  return diff;
}

}  // namespace

Result<std::unique_ptr<Supervision>> Supervision::prepare(Session& session, sandbox::Launch& launch,
                                                          sandbox::SharedRules rules, Terms terms,
                                                          Fd launched) {
  if (launch.plan == nullptr || !launch.plan->is_supervised) return nullptr;
  auto made = std::make_unique<Supervision>(session, std::move(terms));
  Supervision& self = *made;
  self.is_staged_ = launch.plan->overlay.has_value();
  self.has_stand_ins_ = std::ranges::any_of(launch.plan->mounts, &sandbox::Mount::is_stand_in);
  self.policy_ = std::shared_ptr<const Policy>(rules, &rules->policy());
  auto supervisor = sandbox::Supervisor::make(
      *launch.plan,
      {.rules = std::move(rules),
       .keeper = self.is_staged_ ? nullptr : self.terms_.recorder,
       .sockets = self.terms_.sockets,
       .judges_first_program = self.terms_.judges_first_program,
       .pass_on =
           [&self](std::move_only_function<void()> work) { self.mailbox_.post(std::move(work)); },
       .put =
           [&self](sandbox::Inquiry inquiry) {
             const std::uint64_t id = inquiry.id;
             self.inquiries_[id] = 0;
             const TaskSet::Id task = self.attending_.start(self.attend(std::move(inquiry)));
             if (self.inquiries_.contains(id)) self.inquiries_[id] = task;
           },
       .withdraw =
           [&self](std::uint64_t id) {
             if (const auto found = self.inquiries_.extract(id))
               self.attending_.cancel(found.mapped());
           },
       .tell = self.terms_.report},
      std::move(launched));
  TOOLGATE_CHECK(supervisor);
  self.supervisor_ = std::move(*supervisor);
  launch.supervisor = self.supervisor_->socket();
  return made;
}

Supervision::~Supervision() {
  attending_.cancel_all();
  supervisor_.reset();
  for (const std::string& path : temporary_files_) {
    if (const auto place = sandbox::place_on_host(path))
      unlinkat(place->folder.get(), place->name.c_str(), 0);
  }
}

Result<> Supervision::begin() {
  follow_policy();
  if (has_stand_ins_) attending_.start(follow_stand_ins());
  return supervisor_->begin();
}

void Supervision::sum_up() {
  if (std::exchange(has_refused_deletion_, false) && terms_.recorder && !terms_.recorder->is_idle())
    terms_.report("other changes went through. The user can take them back with `toolgate undo`.");
  report_stand_ins();
}

void Supervision::report_stand_ins() {
  if (!has_stand_ins_) return;
  const sandbox::Supervisor::Summary summary = supervisor_->sum_up();
  std::ranges::for_each(summary.notes, terms_.report);
  for (const std::string& path : summary.read_stand_ins) {
    terms_.report(format(
        "{} is denied, so programs read it with placeholders for its secrets. To give a command "
        "the real values, add that command to sandbox.real_dotenv in the policy.",
        visible(relative_path(path, session_.info.project))));
  }
}

// For a server in the background, which reads them as it starts.
Task<> Supervision::follow_stand_ins() {
  constexpr std::chrono::seconds last_look{16};
  for (Duration pause = std::chrono::milliseconds(250); pause <= last_look; pause *= 2) {
    co_await sleep_for(pause);
    report_stand_ins();
  }
}

void Supervision::follow_policy() {
  if (!supervisor_ || policy_.get() == session_.gate.policy().get()) return;
  policy_ = session_.gate.policy();
  bursts_.clear();
  supervisor_->adopt(sandbox::shared_rules(policy_, terms_.server));
}

Task<> Supervision::attend(sandbox::Inquiry inquiry) {
  sandbox::Cleared cleared;
  std::uint16_t brokers_port = 0;
  if (inquiry.port) {
    Task<std::uint16_t> preparing = ports_.prepare(*inquiry.port);
    brokers_port = co_await preparing;
  } else {
    cleared = co_await clear(inquiry);
  }
  inquiries_.erase(inquiry.id);
  supervisor_->answer(inquiry.id, std::move(cleared), brokers_port);
}

Task<sandbox::Cleared> Supervision::clear(sandbox::Inquiry& inquiry) {
  while (is_being_asked(inquiry.objections)) co_await answered_.changed();
  sandbox::Cleared cleared;
  sandbox::Objections asked;
  sandbox::Objections denied;
  bool is_refused = false;
  for (sandbox::Objection& act : inquiry.objections) {
    // A checkout shows each text that it brings.
    const bool is_shown =
        inquiry.is_checkout && !is_denied(act) && act.effect.rule.is_built_in() &&
        std::ranges::count(terms_.answered, act.effect.target, &JudgedEffect::target) == 0;
    if (const std::optional<bool> answer = is_shown ? std::nullopt : earlier_answer(act)) {
      if (*answer) cleared.insert(act.key());
      is_refused = is_refused || !*answer;
    } else {
      (is_denied(act) ? denied : asked).push_back(std::move(act));
    }
  }
  for (const sandbox::Objections* acts : {&denied, &asked}) {
    if (acts->empty() || (is_refused && !inquiry.is_checkout && acts == &asked)) continue;
    const bool is_allowed = co_await put_to_pipeline(inquiry, *acts);
    is_refused = is_refused || !is_allowed;
    for (const sandbox::Objection& act : *acts) {
      if (is_allowed) cleared.insert(act.key());
    }
  }
  co_return cleared;
}

bool Supervision::is_being_asked(const sandbox::Objections& acts) const {
  return std::ranges::any_of(being_asked_, [&](const sandbox::Objections* others) {
    return are_alike(others->front().effect, acts.front().effect);
  });
}

std::optional<bool> Supervision::earlier_answer(const sandbox::Objection& act) {
  const auto covers = [&](const JudgedEffect& judged) { return carries_out(act, judged); };
  const auto now = session_.gate.clock().now();
  if (std::ranges::any_of(terms_.judged, covers)) {
    if (act.is_temporary && !is_staged_ && act.effect.is_by_default() &&
        std::ranges::none_of(terms_.judged, [&](const JudgedEffect& judged) {
          return is_within(act.effect.target, judged.target);
        }))
      temporary_files_.push_back(act.effect.target);
    return true;
  }
  const auto is_running_here = [&](const Approved* running) {
    return !terms_.server.empty() && running->server == terms_.server &&
           std::ranges::any_of(running->effects, covers);
  };
  if (std::ranges::any_of(session_.running_approved, is_running_here)) return true;
  for (Announced& call : session_.announced) {
    if (!terms_.server.empty() || now > call.until || std::ranges::none_of(call.effects, covers))
      continue;
    call.until = now + std::chrono::seconds(2);
    return true;
  }
  return bursts_.answer_to(act, now);
}

Task<bool> Supervision::put_to_pipeline(const sandbox::Inquiry& inquiry, sandbox::Objections acts) {
  being_asked_.insert(&acts);
  const ScopeExit leave([&] {
    being_asked_.erase(&acts);
    answered_.notify();
  });
  Call call{.identity = Identity(Source::host, "", "act"),
            .arguments_text = arguments_for(inquiry, acts),
            .server = terms_.server,
            .origin = FromProgram()};
  const std::string wanted = canonical_json(call.arguments());
  bool has_asked = false;
  const Tool going_on{[&](const Permit& permit) {
    has_asked = permit.was_approved_by_person();
    const bool is_same = canonical_json(permit.call().arguments()) == wanted;
    return ready<rpc::Reply>(is_same ? rpc::Reply("{}")
                                     : rpc::delivery_error("a hook cannot rewrite an act"));
  }};
  const auto since = session_.gate.clock().now();
  session_.gate.follow();
  const Outcome outcome = co_await run_call(session_, call, going_on);
  const bool is_allowed = outcome && *outcome;
  if (!is_allowed) {
    std::string text = outcome ? outcome->error().message() : outcome.error().text;
    const std::string refused = format("toolgate refused {}.", call.identity.text());
    if (text.starts_with(refused))
      text.replace(0, refused.size(),
                   format("refused an act of `{}`.",
                          visible(cut(session_.gate.secrets().mask(inquiry.program), 200))));
    terms_.report(text);
    if (terms_.server.empty() && acts.front().effect.kind == EffectKind::remove)
      has_refused_deletion_ = true;
  }
  const auto now = session_.gate.clock().now();
  bursts_.prolong(since, now);
  for (const sandbox::Objection& act : acts) {
    if (is_denied(act) && !is_allowed && (&act - acts.data()) < 20)
      bursts_.add(act.effect, Bursts::Answer::denied, now);
    if (!is_denied(act) && (has_asked || !is_allowed) &&
        !(inquiry.is_checkout && act.effect.rule.is_built_in()))
      bursts_.add(act.effect, is_allowed ? Bursts::Answer::allowed : Bursts::Answer::declined, now);
  }
  co_return is_allowed;
}

std::string Supervision::arguments_for(const sandbox::Inquiry& inquiry,
                                       const sandbox::Objections& acts) const {
  JsonObject arguments;
  if (!terms_.server.empty()) arguments.string("server", terms_.server);
  arguments.string("program", inquiry.program);
  if (!terms_.line.empty())
    arguments.string("line", cut(session_.gate.secrets().mask(terms_.line), longest_line_shown));
  if (!inquiry.words.empty())
    arguments.raw("run", json_string_array(inquiry.words)).string("cwd", inquiry.folder);
  for (const EffectKind kind : {EffectKind::remove, EffectKind::write, EffectKind::read}) {
    std::vector<std::string> paths;
    for (const sandbox::Objection& act : acts) {
      if (act.effect.kind == kind && act.why_unkept.empty())
        paths.push_back(act.effect.target + (act.is_folder ? "/" : ""));
    }
    if (!paths.empty()) arguments.raw(name_of(kind), json_string_array(paths));
  }
  if (const sandbox::Objection& act = acts.front(); !act.why_unkept.empty())
    arguments.raw("unkept", json_string_array({act.effect.target})).string("why", act.why_unkept);
  if (inquiry.is_checkout) arguments.boolean("checkout", true);
  if (std::ranges::any_of(acts, &sandbox::Objection::is_of_work_tree))
    arguments.boolean("worktree", true);
  if (const std::string diff = diff_of(acts, session_.info.project); !diff.empty())
    arguments.string("diff", diff);
  return arguments.take();
}

}  // namespace toolgate::gate
