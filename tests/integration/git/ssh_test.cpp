#include <poll.h>

#include <future>

#include "model/text.hpp"
#include "tests/integration/contract/status_store_contract.hpp"
#include "tests/integration/git/origin.hpp"
#include "tests/integration/git/ssh_server.hpp"

namespace repool::test {

TEST_CASE("SSH logs in with a key, an agent or the user's configuration") {
  const Origin origin(Way::Ssh);
  const auto& server = SshServer::shared();
  const auto id = origin.commit({});
  auto options = origin.options();
  const auto fetched = [&] { return git::Repository(options).fetch("").id; };

  options.ssh_key = server.key("rsa");
  CHECK(fetched() == id);

  // As a CI secret often is: CRLF line ends, and none at the end.
  options.ssh_key =
      origin.folder.write("pasted", join(split(read_file(server.key("ed25519")), '\n'), "\r\n"));
  CHECK(fetched() == id);

  options.ssh_key.clear();
  CHECK(fetch_error(options) == Naming{"refused", "--git-ssh-key"});
  const auto socket = origin.folder.path() / "agent";
  const Process agent({{"ssh-agent", "-D", "-a", socket}});
  const ScopedVariable variable("SSH_AUTH_SOCK", socket);
  REQUIRE(eventually([&] { return run_process({{"ssh-add", server.key("rsa")}}, 60s).exit_code == 0; }));
  CHECK(fetched() == id);

  const ScopedVariable no_agent("SSH_AUTH_SOCK", std::nullopt);
  options = {.url = "forge:" + origin.bare().string(), .cache_dir = options.cache_dir};
  CHECK(fetched() == id);
}

TEST_CASE("GIT_SSH_COMMAND is honoured") {
  const Origin origin(Way::Ssh);
  const auto id = origin.commit({});
  auto options = origin.options();
  const ScopedVariable command("GIT_SSH_COMMAND",
                               "ssh -i " + shell_word(std::exchange(options.ssh_key, {}).string()));
  CHECK(git::Repository(options).fetch("").id == id);

  const ScopedVariable chatty("GIT_SSH_COMMAND", "echo Welcome; true");
  CHECK(fetch_error(options) == Naming{"protocol", "Welcome"});
}

TEST_CASE("a key that is missing, unprotected or not let in is an error that says so") {
  const Origin origin(Way::Ssh);
  auto options = origin.options();
  options.ssh_key = SshServer::shared().key("stranger");
  CHECK(fetch_error(options) == Naming{"refused", "--git-ssh-key"});
  CHECK(fails_for_good([&] { git::Repository(options).fetch(""); }));
  options.ssh_key = origin.folder.write("open", read_file(SshServer::shared().key("ed25519")));
  std::filesystem::permissions(options.ssh_key, std::filesystem::perms::all);
  CHECK(fetch_error(options) == Naming{"chmod 600"});
  options.ssh_key = "/no/such/key";
  CHECK(fetch_error(options) == Naming{"read", "/no/such/key"});
}

TEST_CASE("S29: an unknown or changed host key is refused, whatever the ssh configuration says") {
  const Origin origin(Way::Ssh);
  origin.commit({});
  auto options = origin.options();
  options.known_hosts = origin.folder.write("known_hosts", "");
  CHECK(fetch_error(options) == Naming{"host key", "ssh-keyscan"});
  CHECK(read_file(options.known_hosts).empty());
  origin.folder.write("known_hosts", SshServer::shared().known_as("stranger"));
  CHECK(fetch_error(options) == Naming{"host key", "changed", "--git-known-hosts"});
  CHECK(fails_for_good([&] { git::Repository(options).fetch(""); }));
}

TEST_CASE("S30: paths stay text on their way through ssh and the remote's shell") {
  const Origin origin(Way::Ssh);
  const auto id = origin.commit({});
  const std::string odd = "it's \"100%h\" $(odd); !";
  std::filesystem::rename(origin.bare(), origin.folder.path() / odd);
  auto options = SshServer::shared().options_for(origin.folder.path() / odd);
  options.cache_dir = origin.options().cache_dir;
  options.known_hosts = origin.folder.write(odd + " hosts", read_file(options.known_hosts));
  write_file(origin.folder.path() / (odd + " key"), read_file(options.ssh_key));
  options.ssh_key = origin.folder.path() / (odd + " key");
  CHECK(git::Repository(options).fetch("").id == id);
}

TEST_CASE("S29: an SSH server that is silent or away is Unavailable, and a stop does not wait for it") {
  const Origin origin(Way::Ssh);
  ListeningPort port;
  std::stop_source stop;
  auto options = origin.options();
  options.url = "ssh://127.0.0.1:" + port.number + "/fleet";
  options.stop = stop.get_token();
  auto error = std::async(std::launch::async, [&] { return fetch_error(options); });
  pollfd caller{port.socket.get(), POLLIN, 0};
  CHECK(eventually([&] { return poll(&caller, 1, 0) == 1; }));
  stop.request_stop();
  CHECK(error.get() == Naming{"stopped"});

  options.stop = {};
  options.timeout = 200ms;
  CHECK(fetch_error(options) == Naming{"silent", "200ms"});
  port.socket.close();
  CHECK_THROWS_AS(git::Repository(options).fetch(""), Unavailable);
}

TEST_CASE("S29: a remote that goes silent in the middle of a push is given up on, and left unlocked") {
  auto way = Way::Path;
  SUBCASE("over a path") {}
  SUBCASE("over SSH") { way = Way::Ssh; }
  const Origin origin(way);
  const auto hold = origin.folder.write("origin.git/hold", "");
  // At this stage the remote has locked the ref.
  origin.hook("reference-transaction", "[ $1 = prepared ] || exit 0\nwhile [ -e hold ]; do sleep 0.1; done");
  auto options = origin.options();
  options.timeout = 700ms;
  CHECK_THROWS_AS(status_store_at(options, {.lease_ttl = 2s})->acquire("prod"), Unavailable);
  std::filesystem::remove(hold);
  const auto successor = origin.status_store();
  CHECK(eventually([&] { return holder_of(*successor, "prod") == "nobody"; }));
}

}  // namespace repool::test
