// Passes one client's HTTP requests on to the host that was judged, whatever their heads say.
#pragma once

#include <memory>
#include <optional>

#include "sandbox/broker/admission.h"
#include "sandbox/broker/dial.h"

namespace toolgate::sandbox {

inline constexpr Duration request_timeout = std::chrono::seconds(10);

// Whether git opened a connection. Its transfers are inspected on any route, and get the user's
// login.
enum class Opener : std::uint8_t { any, git };

class RequestRelay {
 public:
  struct Way {
    const Route* route = nullptr;
    bool is_secure = false;   // To the host.
    bool takes_more = false;  // Otherwise a second request ends the connection.
    Opener opener = Opener::any;
    const ResolvedCredential* credential = nullptr;  // That of a base URL.
  };

  // Both must outlive it.
  RequestRelay(Connection& client, Admission& admission) : client_(client), admission_(admission) {}

  // False if there is none, or after refusing it.
  Task<bool> read_request();
  HttpHead& head() { return head_; }

  // That request, and then any others. All that `way` points to must last until then.
  Task<> relay(Way way);

 private:
  Task<bool> exchange();
  Task<Result<>> admit();
  Result<> check_head() const;
  bool looks_for_secrets() const;
  Task<Result<>> admit_start();
  Task<Result<>> admit_piece(std::string_view piece);
  Task<Result<std::vector<RefUpdate>>> read_updates();
  Task<bool> reads_by_graphql();
  Task<std::optional<std::string>> hold_piece();
  Task<> choose_credential();
  Task<bool> finds_login(int status);
  Task<Result<>> connect();
  std::string head_to_send() const;
  Task<> send_request();
  Task<std::optional<HttpHead>> read_answer(std::unique_ptr<HttpReader>& answer);
  Task<bool> relay_answer(HttpReader& answer, HttpHead head);
  WebUrl url_of(std::string target) const {
    return {way_.is_secure, way_.route->host, std::move(target)};
  }

  Connection& client_;
  Admission& admission_;
  Way way_;
  std::unique_ptr<Connection> server_;
  std::optional<UpstreamProxy> proxy_;

  // Of the request in hand.
  std::unique_ptr<HttpReader> request_;
  HttpHead head_;
  std::string held_;      // What was read of its body to judge it, as it was sent.
  std::string searched_;  // The end of its body so far, where a secret may have begun.
  std::string repository_;
  std::optional<ResolvedCredential> credential_;
  Future<> client_left_;
};

}  // namespace toolgate::sandbox
