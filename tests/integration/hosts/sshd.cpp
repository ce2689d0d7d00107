#include "tests/integration/hosts/sshd.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "model/text.hpp"
#include "tests/support/servers/http_server.hpp"

namespace repool::test {

Sshd::Sshd(const std::string& settings) {
  make_key("host");
  make_key("login");
  // For when the tests do not run as root.
  std::filesystem::permissions(folder_.write("bin/sudo", "#!/bin/sh\nshift\nexec \"$@\"\n"),
                               std::filesystem::perms::owner_all);
  // Run by root, sshd insists on this empty folder, which only its service would otherwise make.
  if (geteuid() == 0) std::filesystem::create_directories("/run/sshd");
  // Another program may take the port between our choice and sshd's start.
  for (int tries = 1;; ++tries) {
    port_ = port_of(ClosedPort().url());
    if (start("host", settings)) break;
    if (tries == 3) throw Error("sshd did not start: " + daemon_->errors());
  }
  // As lax as a user's can be.
  folder_.write("ssh_config",
                fmt::format("StrictHostKeyChecking no\nNoHostAuthenticationForLocalhost yes\n"
                            "UserKnownHostsFile {}\nHost server\n  HostName 127.0.0.1\n  Port {}\n",
                            file("known_hosts").string(), port_));
}

bool Sshd::start(const std::string& host_key, const std::string& settings) {
  const auto config = folder_.write(
      "sshd_config",
      fmt::format("{3}\nListenAddress 127.0.0.1:{0}\nHostKey {1}/{2}\nAuthorizedKeysFile {1}/login.pub\n"
                  "SetEnv PATH={1}/bin:/usr/bin:/bin HOME={1}\nKexAlgorithms curve25519-sha256\n"
                  "PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\n",
                  port_, folder_.path().string(), host_key, settings));
  daemon_.emplace(Command{{find_program("sshd").value_or("/usr/sbin/sshd"), "-D", "-e", "-f", config}});
  const auto listening = [&] { return daemon_->errors().find("Server listening") != std::string::npos; };
  eventually([&] { return listening() || daemon_->wait(0ms); });
  return listening();
}

void Sshd::restart(const std::string& host_key, const std::string& settings) {
  if (!start(host_key, settings)) throw Error("sshd did not start again: " + daemon_->errors());
}

void Sshd::make_key(const std::string& name, const Lines& arguments) const {
  Command command{{"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file(name)}};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  if (const auto result = run_process(command, 90s); result.exit_code != 0) throw Error(result.errors);
}

std::string Sshd::public_key(const std::string& name) const {
  const auto words = split(read_file(file(name + ".pub")), ' ');
  return words.at(0) + ' ' + words.at(1);
}

void Sshd::make_known_as(const std::string& key, const std::string& marker) const {
  folder_.write("known_hosts", fmt::format("{} [127.0.0.1]:{} {}\n", marker, port_, public_key(key)));
}

HostLogin Sshd::login() const {
  return {.endpoint = "server", .username = getpwuid(geteuid())->pw_name, .secret = {"login"}};
}

hosts::SshSetup Sshd::setup() const {
  return {[this](const SecretRef& secret) { return read_file(file(secret.name)); }, file("ssh_config")};
}

int Sshd::logins() {
  return static_cast<int>(std::ranges::count_if(split(daemon_->errors(), '\n'), [](const std::string& line) {
    return line.starts_with("Accepted publickey");
  }));
}

}  // namespace repool::test
