// Nothing here calls sodium_init. That only picks faster ciphers, and would slow each hook.
#include "state/gate_key.h"

#include <sodium.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::state {
namespace {

constexpr std::size_t shortest_key = 32;
constexpr std::size_t max_key_file_bytes = 4096;
constexpr std::size_t nonce_bytes = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr std::size_t tag_bytes = crypto_aead_xchacha20poly1305_ietf_ABYTES;

constexpr std::string_view pem_start = "-----BEGIN PUBLIC KEY-----";
// In Base64, what RFC 8410 puts before the key's bytes.
constexpr std::string_view key_info = "MCowBQYDK2VwAyEA";

const unsigned char* bytes_in(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(std::to_address(text.begin()));
}

unsigned char* room_in(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace

Result<PublicKey> PublicKey::from_pem(std::string_view text) {
  constexpr std::size_t key_digits = 44;
  const std::size_t start = text.find(key_info, text.find(pem_start));
  const auto bytes = start == std::string_view::npos
                         ? std::nullopt
                         : from_base64(text.substr(start + key_info.size(), key_digits));
  if (bytes && bytes->size() == crypto_sign_PUBLICKEYBYTES) return PublicKey(*bytes);
  return fail("it is no Ed25519 public key in PEM; `toolgate log --public-key` prints the gate's");
}

std::string PublicKey::pem() const {
  return format("{}\n{}{}\n-----END PUBLIC KEY-----", pem_start, key_info, base64(bytes_));
}

bool PublicKey::has_signed(std::string_view text, std::string_view signature) const {
  const std::string raw = from_base64url(signature).value_or("");
  return raw.size() == crypto_sign_BYTES &&
         crypto_sign_verify_detached(bytes_in(raw), bytes_in(text), text.size(),
                                     bytes_in(bytes_)) == 0;
}

Result<GateKey> GateKey::in_file(const std::string& path) {
  const auto text = read_file(path, max_key_file_bytes);
  TOOLGATE_CHECK(text);
  if (!*text) return fail("{}: there is no such file", path);
  if (text->value_or("").contains("-----BEGIN"))
    return fail("{} is a PEM file; a gate's key is what `openssl rand -hex 32` prints", path);
  GateKey key;
  key.secret_ = without_spaces_around(text->value_or(""));
  if (key.secret_.size() < shortest_key)
    return fail("{} is too short for a key; put in it what `openssl rand -hex 32` prints", path);
  key.signing_.resize(crypto_sign_SECRETKEYBYTES);
  std::string public_bytes(crypto_sign_PUBLICKEYBYTES, '\0');
  crypto_sign_seed_keypair(room_in(public_bytes), room_in(key.signing_),
                           bytes_in(key.derived("signing")));
  key.public_ = PublicKey(std::move(public_bytes));
  return key;
}

Result<GateKey> GateKey::in_state_folder(const std::string& folder) {
  const std::string path = join_path(folder, "gate.key");
  if (!path_exists(path)) {
    TOOLGATE_CHECK(make_private_folders(folder));
    const std::string draft = format("{}.{}", path, random_hex(4));
    TOOLGATE_CHECK(write_file(draft, random_hex(shortest_key) + '\n'));
    // Of several gates, the first one's stays.
    std::ignore = link(draft.c_str(), path.c_str());
    unlink(draft.c_str());
  }
  return in_file(path);
}

std::string GateKey::sign(std::string_view text) const {
  std::string signature(crypto_sign_BYTES, '\0');
  crypto_sign_detached(room_in(signature), nullptr, bytes_in(text), text.size(),
                       bytes_in(signing_));
  return base64url(signature);
}

std::string GateKey::seal(std::string_view text, std::string_view purpose) const {
  const std::string nonce = raw_sha256(random_hex(nonce_bytes)).substr(0, nonce_bytes);
  std::string sealed(text.size() + tag_bytes, '\0');
  crypto_aead_xchacha20poly1305_ietf_encrypt(room_in(sealed), nullptr, bytes_in(text), text.size(),
                                             bytes_in(purpose), purpose.size(), nullptr,
                                             bytes_in(nonce), bytes_in(derived("sealing")));
  return base64url(nonce + sealed);
}

std::optional<std::string> GateKey::unseal(std::string_view sealed,
                                           std::string_view purpose) const {
  const std::string raw = from_base64url(sealed).value_or("");
  if (raw.size() < nonce_bytes + tag_bytes) return std::nullopt;
  const std::string_view body = std::string_view(raw).substr(nonce_bytes);
  std::string text(body.size() - tag_bytes, '\0');
  const int status = crypto_aead_xchacha20poly1305_ietf_decrypt(
      room_in(text), nullptr, nullptr, bytes_in(body), body.size(), bytes_in(purpose),
      purpose.size(), bytes_in(raw), bytes_in(derived("sealing")));
  return status == 0 ? std::optional(std::move(text)) : std::nullopt;
}

std::string GateKey::derived(std::string_view use) const {
  return raw_sha256(format("{}\n{}", use, secret_));
}

}  // namespace toolgate::state
