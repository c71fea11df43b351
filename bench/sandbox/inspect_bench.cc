// Times a download and an install through a host whose requests the broker judges, against
// mitmproxy and against a plain tunnel.
#include <filesystem>
#include <fstream>
#include <map>

#include "base/json.h"
#include "base/net/sockets.h"
#include "bench/sandbox/samples.h"
#include "bench/sandbox/scratch.h"
#include "bench/verdicts.h"

namespace toolgate {
namespace {

namespace fs = std::filesystem;

constexpr int rounds = 7;
constexpr std::size_t large_bytes = 300'000'000;

constexpr const char* nginx_settings = R"(
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; scgi_temp_path .;
  uwsgi_temp_path .;
  server {{ listen 127.0.0.1:{} ssl; ssl_certificate site.pem; ssl_certificate_key site.key; root site; }}
}}
)";

std::uint16_t free_port() {
  const Endpoint any{"127.0.0.1", 0};
  return port_of(bind_to(new_socket(family_of(any), Protocol::tcp), any, Protocol::tcp).value());
}

bool run(const Words& programs) {
  const std::string& toolgate = programs.at(0);
  const Scratch scratch;
  const fs::path& folder = scratch.folder();
  const std::string certificate = folder / "site.pem";
  output_of(
      {"sh", "-c",
       "cd \"$0\"; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "
       "/CN=localhost -addext subjectAltName=DNS:localhost -keyout site.key -out site.pem 2>&1",
       folder});
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"})
    setenv(name, certificate.c_str(), 1);
  std::ofstream(folder / "home/.npmrc") << "cafile=" << certificate;
  const std::uint16_t port = free_port();
  const std::string url = format("https://localhost:{}", port);
  fs::create_directory(folder / "site");
  const std::string manifest =
      JsonObject().raw("dependencies", fill_registry(folder / "site", url)).take();
  std::ofstream(folder / "site/large").close();
  fs::resize_file(folder / "site/large", large_bytes);
  std::ofstream(folder / "nginx.conf") << format(nginx_settings, port);
  const BackgroundCommand nginx({"nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"});
  const std::string proxy = std::to_string(free_port());
  BackgroundCommand mitmproxy({"env", "PYTHONUNBUFFERED=1", "mitmdump", "--listen-host",
                               "127.0.0.1", "-p", proxy, "--set", "stream_large_bodies=1", "--set",
                               "flow_detail=0", "--set",
                               "ssl_verify_upstream_trusted_ca=" + certificate});
  mitmproxy.text_after("listening");
  for (const auto& [name, methods] : {std::pair{"tunnel", ""}, {"inspected", "GET "}}) {
    scratch.enter_project(name, format("net.allow = '{}localhost:{}'", methods, port), toolgate);
    std::ofstream("package.json") << manifest;
  }

  const Words sandbox{toolgate, "run", "--"};
  const std::string download = format("curl -fsS {}/large", url);
  const std::string install = "npm install --no-audit --no-fund --cache /tmp/npm --registry " + url;
  std::map<std::string, std::vector<double>> times;
  for (int round = 0; round < rounds; ++round) {
    for (const std::string name : {"tunnel", "inspected"}) {
      fs::current_path(folder / name);
      times[name].push_back(milliseconds_inside(sandbox, ":", download));
      times[name + " install"].push_back(
          milliseconds_inside(sandbox, "rm -rf node_modules package-lock.json", install));
    }
    times["mitmproxy"].push_back(milliseconds_inside(
        {}, ":",
        format("{} --noproxy '' --proxy 127.0.0.1:{} --cacert ~/.mitmproxy/mitmproxy-ca-cert.pem",
               download, proxy)));
  }
  const auto speed = [&](const char* name) { return large_bytes / 1e3 / median_of(times[name]); };
  Verdicts verdicts;
  verdicts.at_least(
      format("An inspected download to mitmproxy's ({:.0f} MB/s to {:.0f}; a tunnel {:.0f})",
             speed("inspected"), speed("mitmproxy"), speed("tunnel")),
      speed("inspected") / speed("mitmproxy"), 2);
  const double inspected = median_of(times["inspected install"]);
  const double tunnelled = median_of(times["tunnel install"]);
  verdicts.at_most(format("An inspected npm install to a tunnelled one ({:.0f} ms to {:.0f} ms)",
                          inspected, tunnelled),
                   inspected / tunnelled, 1.15);
  return verdicts.are_all_met();
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  return toolgate::benchmark_main({argv, argv + argc}, "TOOLGATE", toolgate::run);
}
