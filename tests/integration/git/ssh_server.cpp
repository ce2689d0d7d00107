#include "tests/integration/git/ssh_server.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>

#include "model/text.hpp"
#include "support/system.hpp"
#include "tests/integration/git/origin.hpp"

namespace repool::test {

ListeningPort::ListeningPort() : socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(socket.get(), generic, size) != 0 || listen(socket.get(), 64) != 0 ||
      getsockname(socket.get(), generic, &size) != 0) {
    throw_system_error("listen on loopback");
  }
  number = std::to_string(ntohs(address.sin_port));
}

SshServer& SshServer::shared() {
  static SshServer server;
  return server;
}

SshServer::SshServer() {
  for (const std::string name : {"host", "ed25519", "stranger"}) {
    output_of({"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key(name)});
  }
  output_of({"ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-N", "", "-f", key("rsa")});
  folder_.write("authorized_keys", read_file(key("ed25519.pub")) + read_file(key("rsa.pub")));
  // Run by root, sshd insists on this empty folder, which only its service would otherwise make.
  if (geteuid() == 0) std::filesystem::create_directories("/run/sshd");
  // Another program may take the port between our choice and sshd's start.
  if (!start() && !start()) throw Error("sshd did not start: " + daemon_->errors());
  folder_.write("known_hosts", known_as("host"));
  configure_client();
}

bool SshServer::start() {
  port_ = ListeningPort().number;
  const auto settings = folder_.write(
      "sshd_config",
      fmt::format(
          "ListenAddress 127.0.0.1:{0}\nHostKey \"{1}/host\"\nAuthorizedKeysFile \"{1}/authorized_keys\"\n"
          "SetEnv \"PATH={2}\" GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 \"HOME={1}\"\n"
          "AuthenticationMethods publickey\nKexAlgorithms curve25519-sha256\nMaxStartups 100\n"
          "PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\n",
          port_, folder_.path().string(), environment("PATH").value_or("")));
  daemon_.emplace(Command{{find_program("sshd").value_or("/usr/sbin/sshd"), "-D", "-e", "-f", settings}});
  const auto listening = [&] { return daemon_->errors().find("Server listening") != std::string::npos; };
  eventually([&] { return listening() || daemon_->wait(0ms); });
  return listening();
}

void SshServer::configure_client() const {
  const auto settings = folder_.write(
      "ssh_config",
      fmt::format("StrictHostKeyChecking no\nIdentityFile none\nUserKnownHostsFile \"{}/known_hosts\"\n"
                  "Host forge\n  HostName 127.0.0.1\n  Port {}\n  IdentityFile \"{}\"\n",
                  folder_.path().string(), port_, key("ed25519").string()));
  const auto wrapper = folder_.write("bin/ssh", fmt::format("#!/bin/sh\nexec {} -F {} \"$@\"\n",
                                                            shell_word(find_program("ssh").value().string()),
                                                            shell_word(settings.string())));
  std::filesystem::permissions(wrapper, std::filesystem::perms::owner_all);
  setenv("PATH", (wrapper.parent_path().string() + ":" + environment("PATH").value_or("")).c_str(), 1);
}

git::RemoteOptions SshServer::options_for(const std::filesystem::path& repository) const {
  return {.url = "ssh://127.0.0.1:" + port_ + repository.string(),
          .ssh_key = key("ed25519"),
          .known_hosts = folder_.path() / "known_hosts"};
}

std::string SshServer::known_as(const std::string& key_name) const {
  return fmt::format("[127.0.0.1]:{} {}", port_, read_file(key(key_name + ".pub")));
}

}  // namespace repool::test
