#include "gate/confine/trust_stores.h"

#include "base/net/tls_authority.h"
#include "base/os/files.h"
#include "gate/outside/registry_logins.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_authorities_bytes = std::size_t{4} << 20U;

// Of Debian, Fedora, openSUSE and Alpine.
constexpr const char* system_authority_files[] = {"/etc/ssl/certs/ca-certificates.crt",
                                                  "/etc/pki/tls/certs/ca-bundle.crt",
                                                  "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};

std::string system_authorities() {
  for (const char* file : system_authority_files) {
    if (auto found = real_path(file)) return std::move(*found);
  }
  return system_authority_files[0];
}

}  // namespace

std::string gits_own_authorities() {
  const std::string named = environment_variable("GIT_SSL_CAINFO");
  return named.starts_with('/') ? named : system_authorities();
}

Result<std::string> with_session_authority(const std::string& file) {
  const Result<TlsAuthority>& authority = TlsAuthority::of_process();
  TOOLGATE_CHECK(authority);
  return format("{}\n{}", text_or_empty(file, max_authorities_bytes), authority->certificate());
}

Result<sandbox::TrustStores> trust_stores_for(const Environment& environment,
                                              const Places& places) {
  const std::string system = system_authorities();
  // Programs that bring their own list need a variable. Node adds its file to that list.
  Environment named{{"SSL_CERT_FILE", system},
                    {"REQUESTS_CA_BUNDLE", system},
                    {"CURL_CA_BUNDLE", system},
                    {"GIT_SSL_CAINFO", system},
                    {"NODE_EXTRA_CA_CERTS", ""}};
  for (auto& [variable, file] : named) {
    if (const auto set = environment.find(variable);
        set != environment.end() && set->second.starts_with('/'))
      file = real_path(set->second).value_or(file);
  }
  if (std::string file = npms_authorities(places); !file.empty())
    named["npm_config_cafile"] = std::move(file);

  sandbox::TrustStores stores;
  std::map<std::string, std::string> copies;  // By the original.
  if (path_exists(system)) copies[system] = system;
  for (auto& [variable, file] : named) {
    const std::string spare = format("{}/authorities-{}.pem", sandbox::own_folder, copies.size());
    stores.variables[variable] = copies.try_emplace(file, spare).first->second;
  }
  for (const auto& [original, copy] : copies) {
    auto text = with_session_authority(original);
    TOOLGATE_CHECK(text);
    stores.files[copy] = std::move(*text);
  }
  return stores;
}

}  // namespace toolgate::gate
