#include "state/postgres/team_board.h"

#include <algorithm>
#include <set>

#include "base/digest.h"
#include "base/text.h"
#include "state/prompts/board_files.h"

namespace toolgate::state {
namespace {

constexpr std::size_t max_left_by_session = 64;

class TeamBoard final : public PromptBoard {
 public:
  TeamBoard(const PgPool& pool, PgLink& link, std::string replica, BoardOwner owner)
      : pool_(pool), link_(link), replica_(std::move(replica)), owner_(std::move(owner)) {}

  Result<std::unique_ptr<Posting>> post(BoardRequest request) override {
    auto id = take_up(request);
    TOOLGATE_CHECK(id);
    if (id->empty()) {
      PostedPrompt posted = request.describe();
      *id = posted.id = random_hex(12);
      TOOLGATE_CHECK(pool_.change(
          "INSERT INTO prompts (id, key, basis, prompt, waiting_at) VALUES ($1, $2, $3, $4, $5)",
          {*id, request.key, request.basis, encode_posted(posted), replica_}));
      if (owner_.on_posted) owner_.on_posted(posted);
    }
    std::erase_if(left_, [&](const Left& one) { return one.id == *id; });
    return std::make_unique<Awaited>(*this, Left{std::move(*id), std::move(request.is_needless)},
                                     !request.key.empty());
  }

  bool is_attended() const override {
    const auto rows = pool_.query("SELECT is_there($1)::text", {approver_lock});
    return !rows || rows->at(0).at(0) == "true";
  }

  void withdraw_needless() override {
    std::erase_if(left_, [this](const Left& one) { return one.is_needless() && remove(one.id); });
  }

 private:
  struct Left {
    std::string id;
    std::function<bool()> is_needless;
  };

  class Awaited final : public Posting {
   public:
    Awaited(TeamBoard& board, Left prompt, bool stays_open)
        : board_(board), prompt_(std::move(prompt)), stays_open_(stays_open) {
      ticking_.start(tick());
    }
    Awaited(const Awaited&) = delete;
    Awaited& operator=(const Awaited&) = delete;
    ~Awaited() override {
      if (!stays_open_) withdraw();
      if (is_open_) board_.leave(std::move(prompt_));
    }

    bool is_open() const override { return is_open_; }

    std::optional<BoardAnswer> take_answer() override {
      if (!is_open_ || !has_news_) return std::nullopt;
      const auto rows =
          board_.pool_.query("SELECT choice FROM prompts WHERE id = $1", {prompt_.id});
      has_news_ = !rows;
      if (!rows || (!rows->empty() && rows->front().front().empty())) return std::nullopt;
      return withdraw();
    }

    // Whoever removes the row has its answer, so each is given out once.
    std::optional<BoardAnswer> withdraw() override {
      if (!is_open_) return std::nullopt;
      const auto rows = board_.remove(prompt_.id);
      is_open_ = has_news_ = !rows;
      if (!rows || rows->empty() || rows->front().front().empty()) return std::nullopt;
      const std::vector<std::string>& row = rows->front();
      return BoardAnswer{row[0], row[1], row[2]};
    }

   private:
    Task<> tick() {
      while (true) {
        co_await sleep_for(std::chrono::seconds(1));
        board_.owner_.news.notify();
      }
    }

    TeamBoard& board_;
    Left prompt_;
    bool stays_open_;
    bool is_open_ = true;
    bool has_news_ = true;
    PgLink::Listening listening_ =
        board_.link_.listen([this](std::string_view topic, std::string_view id) {
          if (topic != "all" && id != prompt_.id) return;
          has_news_ = true;
          board_.owner_.news.notify();
        });
    TaskSet ticking_;
  };

  // The id of an earlier prompt for which no call waits, best one with an answer. Empty if there is
  // none. One that showed another text of its file goes, unless its answer holds whatever that is.
  Result<std::string> take_up(const BoardRequest& request) {
    if (request.key.empty()) return "";
    const auto rows = pool_.query(
        R"(WITH unawaited AS (
             SELECT id, choice, basis = $2 OR coalesce(choice, 'once') <> 'once' AS fits
             FROM prompts WHERE key = $1 AND changed > now() - interval '1 hour'
               AND NOT is_there(waiting_at) FOR UPDATE SKIP LOCKED),
           superseded AS (DELETE FROM prompts WHERE id IN (SELECT id FROM unawaited WHERE NOT fits))
           UPDATE prompts SET waiting_at = $3, changed = now()
           WHERE id = (SELECT id FROM unawaited WHERE fits ORDER BY choice IS NULL LIMIT 1)
           RETURNING id)",
        {request.key, request.basis, replica_});
    TOOLGATE_CHECK(rows);
    return rows->empty() ? "" : rows->front().front();
  }

  Result<SqlRows> remove(const std::string& id) {
    return pool_.query("DELETE FROM prompts WHERE id = $1 RETURNING choice, note, answered_by",
                       {id});
  }

  void leave(Left prompt) {
    link_.change_when_up(
        "UPDATE prompts SET waiting_at = NULL, changed = now() WHERE id = $1 AND waiting_at = $2",
        {prompt.id, replica_});
    left_.push_back(std::move(prompt));
    if (left_.size() <= max_left_by_session) return;
    std::ignore = pool_.change("DELETE FROM prompts WHERE id = $1 AND waiting_at IS NULL",
                               {left_.front().id});
    left_.erase(left_.begin());
  }

  const PgPool& pool_;
  PgLink& link_;
  std::string replica_;
  BoardOwner owner_;
  std::vector<Left> left_;  // Oldest first.
};

class TeamApprover final : public Approver {
 public:
  TeamApprover(const PgPool& pool, PgLink& link, Listener listener)
      : pool_(pool),
        listener_(std::move(listener)),
        listening_(link.listen([this](std::string_view topic, std::string_view) {
          if (topic != "person") news_.notify();
        })) {
    tasks_.start(follow());
  }

  Result<AnswerGoes> answer(std::string_view id, std::string_view decision, std::string_view note,
                            std::string_view by) override {
    const auto prompt = read(std::string(id));
    TOOLGATE_CHECK(prompt);
    TOOLGATE_CHECK(check_answer(*prompt, decision, note));
    const auto rows = pool_.query(
        "UPDATE prompts SET choice = $2, note = $3, answered_by = $4, changed = now() "
        "WHERE id = $1 AND choice IS NULL RETURNING is_there(waiting_at)::text",
        {id, decision, note, by});
    TOOLGATE_CHECK(rows);
    if (rows->empty()) return prompt_is_gone(id);
    seen_.erase(std::string(id));
    return rows->front().front() == "true" ? AnswerGoes::to_waiting_call : AnswerGoes::to_retry;
  }

 private:
  // A replica that is killed tells nobody, hence the clock.
  Task<> follow() {
    co_await idle();
    while (true) {
      look();
      co_await within(std::chrono::seconds(seen_.empty() ? 60 : 2), wait_for(news_.changed()));
      co_await sleep_for(std::chrono::milliseconds(20));  // News comes in bursts.
    }
  }

  Result<PostedPrompt> read(const std::string& id) const {
    const auto rows = pool_.query("SELECT prompt FROM prompts WHERE id = $1", {id});
    TOOLGATE_CHECK(rows);
    auto prompt = rows->empty() ? std::nullopt : decode_posted(rows->front().front());
    if (!prompt) return prompt_is_gone(id);
    prompt->id = id;
    return std::move(*prompt);
  }

  void look() {
    const auto rows = pool_.query(
        "WITH there AS MATERIALIZED (SELECT id FROM replicas WHERE is_there(id)) "
        "SELECT id, (waiting_at IN (SELECT id FROM there))::text FROM prompts WHERE choice IS NULL "
        "AND (changed > now() - interval '1 hour' OR waiting_at IN (SELECT id FROM there)) "
        "ORDER BY created");
    if (!rows) return;
    std::set<std::string> open;
    for (const std::vector<std::string>& row : *rows) open.insert(row[0]);
    // A listener may answer, which changes what was seen.
    for (const auto& [id, is_awaited] : std::map(seen_)) {
      if (!open.contains(id) && seen_.erase(id) > 0) listener_.on_withdrawn(id);
    }
    for (const std::vector<std::string>& row : *rows) {
      const bool is_awaited = row[1] == "true";
      const auto seen = seen_.find(row[0]);
      if (seen != seen_.end() && seen->second == is_awaited) continue;
      auto prompt = read(row[0]);
      if (!prompt) continue;
      prompt->is_awaited = is_awaited;
      const bool is_new = seen_.insert_or_assign(row[0], is_awaited).second;
      (is_new ? listener_.on_posted : listener_.on_changed)(*prompt);
    }
  }

  const PgPool& pool_;
  Listener listener_;
  std::map<std::string, bool> seen_;  // By id: whether it was awaited.
  Condition news_;
  PgLink::Listening listening_;
  TaskSet tasks_;
};

}  // namespace

std::unique_ptr<PromptBoard> open_team_board(const PgPool& pool, PgLink& link, std::string replica,
                                             BoardOwner owner) {
  return std::make_unique<TeamBoard>(pool, link, std::move(replica), std::move(owner));
}

std::unique_ptr<Approver> open_team_approver(const PgPool& pool, PgLink& link,
                                             Approver::Listener listener) {
  return std::make_unique<TeamApprover>(pool, link, std::move(listener));
}

}  // namespace toolgate::state
