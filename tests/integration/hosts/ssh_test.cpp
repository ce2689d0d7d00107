#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "hosts/ssh/script.hpp"
#include "model/text.hpp"
#include "support/http/client.hpp"
#include "tests/integration/hosts/sshd.hpp"
#include "tests/support/servers/http_server.hpp"

namespace repool::test {
namespace {

using hosts::SshLink;

std::string output_on(SshLink& link, const std::string& script) { return link.run(script, 90s).output; }

std::string failure_on(SshLink& link) {
  return error_of([&] { link.run("true", 90s); });
}

// Kills the server's end of the connection, as a reboot would.
void cut_connection(SshLink& link) {
  const auto error = error_of([&] {
    link.run(
        "p=$$; until [[ $(</proc/$p/comm) == sshd* ]]; do read -r _ _ _ p _ </proc/$p/stat; done; kill -9 $p",
        90s);
  });
  REQUIRE(error == Naming{"SSH connection", "broke"});
  REQUIRE(eventually([&] { return !link.connected(); }));
}

TEST_CASE("a script's input arrives byte for byte, and is never run, even if the script leaves it unread") {
  const Sshd server;
  SshLink link(server.setup(), server.login(), "");
  std::string input = "echo was run\n";
  for (int byte = 0; byte < 1'000'000; ++byte) input += static_cast<char>(byte % 251);
  const auto with = [&](const std::string& body) {
    return output_on(link, hosts::with_input({.text = "{\n" + body + "\n} </dev/null\n"}, input).text);
  };
  CHECK((with("cat <&3") == input));
  CHECK(with("echo done") == "done\n");
}

// The command lines and environments of the processes that name this file.
std::string processes_naming(const std::filesystem::path& file) {
  const auto text_of = [](const std::filesystem::path& path) {
    return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  };
  std::string found;
  for (const auto& process : std::filesystem::directory_iterator("/proc")) {
    const auto arguments = text_of(process.path() / "cmdline");
    if (arguments.find(file.string()) != std::string::npos)
      found += arguments + text_of(process.path() / "environ");
  }
  return found;
}

TEST_CASE("scripts share one login, and what a login shell prints is not taken for their output") {
  Sshd server(R"(ForceCommand echo welcome; eval "$SSH_ORIGINAL_COMMAND")");
  SshLink link(server.setup(), server.login(), "");
  CHECK(output_on(link, "echo one") == "one\n");
  const auto result = link.run("echo two; echo why >&2; exit 3", 90s);
  CHECK(result.output == "two\n");
  CHECK(result.errors == "why\n");
  CHECK(result.exit_code == 3);
  CHECK(server.logins() == 1);
  CHECK(link.host_name() == "127.0.0.1");
}

TEST_CASE("S29: the first host key is pinned, and a host that then shows another is not logged in to") {
  Sshd server;
  SshLink link(server.setup(), server.login(), "");
  output_on(link, "true");
  CHECK(link.host_key() == server.public_key("host"));
  CHECK_FALSE(std::filesystem::exists(server.file("known_hosts")));
  cut_connection(link);
  CHECK(output_on(link, "echo back") == "back\n");

  cut_connection(link);
  server.make_key("impostor");
  server.restart("impostor");
  server.make_known_as("impostor");
  CHECK_THROWS_AS(link.run("true", 90s), hosts::HostKeyChanged);
  CHECK(server.logins() == 0);
  CHECK(link.host_key() == server.public_key("host"));
}

TEST_CASE("S29: at first contact the user's known_hosts counts, and afterwards only the pinned key") {
  Sshd server;
  server.make_key("other");
  server.make_known_as("other");
  SshLink first(server.setup(), server.login(), "");
  CHECK(failure_on(first) == Naming{"host key", "known_hosts"});
  CHECK(first.host_key().empty());
  CHECK(server.logins() == 0);

  SshLink pinned(server.setup(), server.login(), server.public_key("host"));
  CHECK(output_on(pinned, "echo in") == "in\n");

  server.make_known_as("host");
  output_on(first, "true");
  CHECK(first.host_key() == server.public_key("host"));
}

TEST_CASE("of a host with a certificate the key is pinned, so that a new certificate is no change") {
  Sshd server;
  server.make_key("authority");
  server.make_key("certified", {"-t", "ecdsa"});
  REQUIRE(run_process({{"ssh-keygen", "-s", server.file("authority"), "-h", "-I", "host",
                        server.file("certified.pub")}},
                      90s)
              .exit_code == 0);
  server.restart("certified", "HostCertificate " + server.file("certified-cert.pub").string());
  server.make_known_as("authority", "@cert-authority");
  SshLink link(server.setup(), server.login(), "");
  output_on(link, "true");
  CHECK(link.host_key() == server.public_key("certified"));
  cut_connection(link);
  CHECK(output_on(link, "echo back") == "back\n");
}

TEST_CASE("a key that cannot be used is named, with the reason") {
  Sshd server;
  const auto failure_with = [&](const std::string& secret) {
    auto login = server.login();
    login.secret.name = secret;
    SshLink link(server.setup(), login, "");
    return failure_on(link);
  };
  server.make_key("locked", {"-N", "a passphrase", "-a", "1"});
  server.make_key("stranger");
  CHECK(failure_with("locked") == Naming{"locked", "passphrase"});
  CHECK(failure_with("login.pub") == Naming{"login.pub", "private key"});
  CHECK(failure_with("stranger") == Naming{"stranger", "log in"});
}

TEST_CASE("S30: the private key is in no argument list, and the connection ends with its owner") {
  Sshd server;
  const auto part_of_key = split(read_file(server.file("login")), '\n').at(3);
  {
    SshLink link(server.setup(), server.login(), "");
    output_on(link, "true");
    const auto master = processes_naming(server.file("ssh_config"));
    CHECK(master == Containing{"/proc/"});
    CHECK(master.find(part_of_key) == std::string::npos);
  }
  CHECK(processes_naming(server.file("ssh_config")).empty());
}

TEST_CASE("S30: hostile values reach a script as text, and a script that is cut short does not run") {
  Sshd server;
  SshLink link(server.setup(), server.login(), "");
  const auto trace = server.file("trace").string();
  const auto hostile = fmt::format("'; touch {0}; '$(touch {0})`touch {0}`\n}}\ntouch {0} \\\"\xff", trace);
  // certificates.sh only defines a function, so the values are still there to be printed after it.
  const auto script = hosts::make_script("certificates", {{"value", hostile}}).text;
  CHECK(output_on(link, script + "printf %s \"$value\"") == hostile);
  CHECK_FALSE(std::filesystem::exists(trace));
  CHECK(error_of([] {
          hosts::make_script("probe", {{"value", std::string(1, '\0')}});
        }) == Naming{"value", "NUL"});

  const auto probe = hosts::make_script("probe").text;
  REQUIRE(output_on(link, probe) == Containing{"boot-id"});
  CHECK(output_on(link, probe.substr(0, probe.rfind('}'))).empty());
}

TEST_CASE("a script that says nothing is given up, at its limit or when repool is asked to stop") {
  Sshd server;
  std::stop_source stop;
  auto setup = server.setup();
  setup.stop = stop.get_token();
  SshLink link(setup, server.login(), "");
  // It ends with the folder.
  const auto endless = fmt::format("while [[ -e {} ]]; do sleep 0.2; done", server.file("login").string());
  CHECK(error_of([&] { link.run(endless, 300ms); }) == Naming{"300ms"});
  CHECK(error_of([&] { link.run(endless, 90s, [&](std::string_view) { stop.request_stop(); }); }) ==
        Naming{"stop"});
}

TEST_CASE("a port is reached through a forward, and a server that forbids that is found out") {
  const HttpServer web([](Exchange& exchange) { exchange.reply(200, "hello"); });
  const auto fetch = [&](SshLink& link) {
    output_on(link, "true");
    return http::Client({.unix_socket = link.forward(port_of(web.url()))})
        .send({.url = "http://localhost/"})
        .body;
  };
  Sshd server;
  SshLink link(server.setup(), server.login(), "");
  CHECK(fetch(link) == "hello");
  CHECK_FALSE(link.forbids_forwarding());

  server.restart("host", "AllowTcpForwarding no");
  SshLink refused(server.setup(), server.login(), "");
  CHECK_THROWS_AS(fetch(refused), Unavailable);
  CHECK(refused.forbids_forwarding());
}

}  // namespace
}  // namespace repool::test
