// The secret with which a gate signs its trail and encrypts what it gives others to keep.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace toolgate::state {

// Ed25519.
class PublicKey {
 public:
  explicit PublicKey(std::string bytes = "") : bytes_(std::move(bytes)) {}
  static Result<PublicKey> from_pem(std::string_view text);

  std::string pem() const;
  bool has_signed(std::string_view text, std::string_view signature) const;

 private:
  std::string bytes_;
};

class GateKey {
 public:
  static Result<GateKey> in_file(const std::string& path);
  // `gate.key`, which is made on first use.
  static Result<GateKey> in_state_folder(const std::string& folder);

  const PublicKey& public_key() const { return public_; }
  // The same text always gets the same signature.
  std::string sign(std::string_view text) const;

  // Fit for a URL or a cookie. It opens only for the same `purpose`.
  std::string seal(std::string_view text, std::string_view purpose) const;
  std::optional<std::string> unseal(std::string_view sealed, std::string_view purpose) const;

  // 32 bytes for another use.
  std::string derived(std::string_view use) const;

 private:
  std::string secret_;
  std::string signing_;
  PublicKey public_;
};

}  // namespace toolgate::state
