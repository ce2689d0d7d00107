#include "tests/support/opentofu_fixture/moto.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <net/if.h>
#include <nlohmann/json.hpp>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>

#include "model/error.hpp"
#include "support/system.hpp"

namespace repool::test {
namespace {

void write_setting(const std::string& file, const std::string& value) {
  const Descriptor setting(open(file.c_str(), O_WRONLY | O_CLOEXEC));
  if (write(setting.get(), value.data(), value.size()) < 0) throw_system_error("write " + file);
}

void leave_the_network() {
  static std::once_flag once;
  std::call_once(once, [] {
    const auto user = geteuid();
    const auto group = getegid();
    if (unshare(user == 0 ? CLONE_NEWNET : CLONE_NEWNET | CLONE_NEWUSER) != 0)
      throw_system_error("make a network namespace for moto");
    if (user != 0) {
      write_setting("/proc/self/setgroups", "deny");
      write_setting("/proc/self/uid_map", fmt::format("0 {} 1", user));
      write_setting("/proc/self/gid_map", fmt::format("0 {} 1", group));
    }
    ifreq loopback{};
    std::string_view("lo").copy(loopback.ifr_name, 2);
    loopback.ifr_flags = IFF_UP;
    const Descriptor control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (ioctl(control.get(), SIOCSIFFLAGS, &loopback) != 0) throw_system_error("bring loopback up");
  });
}

// The rest of the line, once the log has one with `start` in it.
std::string await_line(Process& process, const std::filesystem::path& log, const std::string& start) {
  std::string text;
  const auto has_line = [&] {
    text = read_file(log);
    return text.find('\n', text.find(start)) != std::string::npos;
  };
  if (!eventually([&] { return has_line() || process.wait(0ms); }) || !has_line())
    throw Error(fmt::format("a server did not start: {}", text));
  text.erase(0, text.find(start) + start.size());
  return text.substr(0, text.find('\n'));
}

std::string aws_provider_program() {
  const auto mirror = environment("REPOOL_TOFU_MIRROR").value_or("");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(mirror)) {
    if (entry.path().filename().string().starts_with("terraform-provider-aws")) return entry.path();
  }
  throw Error("the AWS provider is not in " + mirror);
}

}  // namespace

Moto::Moto() {
  leave_the_network();
  const auto log = folder_.path() / "log";
  server_ = std::make_unique<Process>(
      Command{.arguments = {"moto-python", "-I", "-m", "moto.server", "-H", "127.0.0.1", "-p", "0"},
              .log_file = log});
  url_ = await_line(*server_, log, "Running on ");
}

std::string Moto::ec2(const std::string& query) {
  return send("ec2", {"POST",
                      url_ + '/',
                      {"Content-Type: application/x-www-form-urlencoded"},
                      query + "&Version=2016-11-15"});
}

std::string Moto::s3(const std::string& method, const std::string& path, const std::string& body) {
  return send("s3", {method, url_ + path, {"Content-Type: application/octet-stream"}, body});
}

std::string Moto::send(const std::string& service, http::Request request) {
  // moto takes the service and the region from the signature, which it does not check.
  request.headers.push_back(
      fmt::format("Authorization: AWS4-HMAC-SHA256 Credential=test/20260101/{}/{}/aws4_request, "
                  "SignedHeaders=host, Signature=0",
                  service == "s3" ? "us-east-1" : region, service));
  request.timeout = request.idle_timeout = 3min;
  const auto response = client_.send(request);
  if (!http::succeeded(response))
    throw Error(fmt::format("moto said {}: {}", response.status, response.body));
  return response.body;
}

SharedAwsProvider::SharedAwsProvider(const TofuBench& bench) : attachment_(bench.folder().path() / "attach") {
  leave_the_network();
  const auto log = folder_.path() / "log";
  const auto nowhere = (folder_.path() / "none").string();
  provider_ = std::make_unique<Process>(Command{.arguments = {aws_provider_program(), "-debug"},
                                                .environment = {{"TMPDIR", folder_.path().string()},
                                                                {"GOGC", "400"},
                                                                {"GOMAXPROCS", "1"},
                                                                {"AWS_CONFIG_FILE", nowhere},
                                                                {"AWS_SHARED_CREDENTIALS_FILE", nowhere}},
                                                .log_file = log});
  const auto quoted = await_line(*provider_, log, "TF_REATTACH_PROVIDERS='");
  auto address = nlohmann::json::parse(quoted.substr(0, quoted.find('\''))).front();
  const std::string script = REPOOL_SOURCE_DIR "/tests/support/opentofu_fixture/schema_cache.py";
  const auto socket = folder_.path() / "cache";
  cache_ = std::make_unique<Process>(
      Command{.arguments = {"moto-python", "-I", script, address["Addr"]["String"].get<std::string>(),
                            socket.string()},
              .log_file = log});
  await_line(*cache_, log, "Relaying");
  address["Addr"]["String"] = socket.string();
  write_file(attachment_, nlohmann::json{{"registry.opentofu.org/hashicorp/aws", address}}.dump());
}

SharedAwsProvider::~SharedAwsProvider() {
  std::error_code ignored;
  std::filesystem::remove(attachment_, ignored);
}

Lines xml_values(const std::string& xml, const std::string& tag) {
  const auto start = '<' + tag + '>';
  Lines values;
  for (auto at = xml.find(start); at != std::string::npos; at = xml.find(start, at)) {
    at += start.size();
    values.push_back(xml.substr(at, xml.find("</" + tag + '>', at) - at));
  }
  return values;
}

}  // namespace repool::test
