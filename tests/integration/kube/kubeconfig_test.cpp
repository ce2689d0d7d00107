#include "kube/kubeconfig/kubeconfig.hpp"

#include <fmt/format.h>

#include "support/base64.hpp"
#include "support/log.hpp"
#include "tests/integration/kube/scripted_api.hpp"

// No test here makes a call, so the servers are only names.
namespace repool::test {
namespace {

std::string kubeconfig_text(const std::string& cluster, const std::string& user = "") {
  return fmt::format(R"(apiVersion: v1
kind: Config
current-context: main
contexts:
- name: main
  context: {{cluster: main, user: main}}
clusters:
- name: main
  cluster: {{{}}}
users:
- name: main
  user: {{{}}}
)",
                     cluster, user);
}

const std::string some_server = "server: 'https://main.localhost'";

kube::Connection load_text(const std::string& text, const std::string& context = "") {
  const TempDir folder;
  return kube::load_kubeconfig({folder.write("config", text), context});
}

std::string refusal_of(const std::string& text, const std::string& context = "") {
  return error_of([&] { load_text(text, context); });
}

std::string some_pem(const std::string& content) {
  return "-----BEGIN X-----\n" + content + "\n-----END X-----\n";
}

std::string as_utf16(const std::string& ascii, bool little_endian) {
  std::string wide = little_endian ? "\xff\xfe" : "\xfe\xff";
  for (const char letter : ascii)
    wide += little_endian ? std::string{letter, '\0'} : std::string{'\0', letter};
  return wide;
}

// A machine with no kubeconfig, outside any pod.
struct BareMachine {
  TempDir home;
  ScopedVariable home_variable{"HOME", home.path()};
  ScopedVariable list{"KUBECONFIG", std::nullopt};
  ScopedVariable host{"KUBERNETES_SERVICE_HOST", std::nullopt};
};

TEST_CASE("a kubeconfig's inline data gives the server, the trust and the login") {
  const auto connection = load_text(
      kubeconfig_text("server: 'https://main.localhost:6443/prefix', tls-server-name: kubernetes, "
                      "insecure-skip-tls-verify: false, "
                      "proxy-url: 'socks5://me:proxy-word@localhost:1080', certificate-authority-data: " +
                          encode_base64(some_pem("ca")),
                      fmt::format("token: 001234e5, client-certificate-data: {}, client-key-data: {}",
                                  encode_base64(some_pem("certificate")), encode_base64(some_pem("key")))));
  CHECK(connection.server == "https://main.localhost:6443/prefix");
  CHECK((connection.transport == http::Options{some_pem("ca"), some_pem("certificate"), some_pem("key"),
                                               "kubernetes", "socks5h://me:proxy-word@localhost:1080"}));
  CHECK(connection.token == "001234e5");
  CHECK(log::redact("001234e5 proxy-word " + some_pem("key")) == "[redacted] [redacted] [redacted]");
  CHECK(load_text(kubeconfig_text("server: 'main.localhost:6443'")).server == "https://main.localhost:6443");
}

TEST_CASE("a kubeconfig reads the same however it was saved") {
  const auto yaml = kubeconfig_text(some_server, "token: same-token");
  std::string crlf;
  for (const char letter : yaml) crlf += letter == '\n' ? "\r\n" : std::string(1, letter);
  const auto tabbed = json::parse(R"({"current-context": "main", "preferences": {}, "extensions": null,
    "contexts": [{"name": "main", "context": {"cluster": "main", "user": "main"}}],
    "clusters": [{"name": "main", "cluster": {"server": "https://main.localhost"}}],
    "users": [{"name": "main", "user": {"token": "same-token", "exec": null}}]})")
                          .dump(1, '\t');
  const auto merged = "shared: &shared {server: 'https://main.localhost', token: same-token}\n" +
                      kubeconfig_text("<<: *shared", "<<: [*shared]");
  for (const auto& text :
       {yaml, crlf, "\xef\xbb\xbf" + crlf, as_utf16(crlf, true), as_utf16(yaml, false),
        "---\n# mine\n" + yaml, tabbed, "\xef\xbb\xbf" + tabbed, as_utf16(tabbed, true), merged}) {
    const auto connection = load_text(text);
    CHECK(connection.server == "https://main.localhost");
    CHECK(connection.token == "same-token");
  }
}

TEST_CASE("in a KUBECONFIG list the first definition wins, whole, and paths are relative to their own file") {
  const BareMachine machine;
  const auto& home = machine.home;
  const auto empty = home.write("empty", "clusters: null\nusers:\ncontexts: []\ncurrent-context: ''\n");
  const auto first = home.write("one/config", R"(
current-context: main
users: [{name: main, user: {tokenFile: token}}]
contexts: [{name: other, context: {cluster: main}}])");
  const auto second = home.write(
      "two/config", kubeconfig_text(some_server + ", certificate-authority: pki/ca.crt", "token: loser") +
                        "current-context: other\n");
  home.write("two/pki/ca.crt", some_pem("two"));
  const ScopedVariable list("KUBECONFIG", fmt::format(":{}/missing:{}:{}:{}::{}", home.path().string(),
                                                      home.write("blank", "").string(), empty.string(),
                                                      first.string(), second.string()));

  const auto connection = kube::load_kubeconfig({});
  CHECK(connection.transport.ca_pem == some_pem("two"));
  CHECK(connection.token_file == home.path() / "one/token");
  CHECK(connection.token.empty());
  CHECK(kube::load_kubeconfig({.context = "other"}).token_file.empty());
  CHECK(kube::load_kubeconfig({second, "main"}).token == "loser");
}

TEST_CASE(
    "with no flag, KUBECONFIG comes before the home folder, and that before the pod's service account") {
  const BareMachine machine;
  const kube::KubeconfigChoice choice{.service_account = machine.home.path() / "account"};
  const auto failure = [&] { return error_of([&] { kube::load_kubeconfig(choice); }); };
  CHECK(failure() == Naming{"--kubeconfig", "KUBECONFIG", "~/.kube/config"});

  const ScopedVariable host("KUBERNETES_SERVICE_HOST", "::1");
  const ScopedVariable port("KUBERNETES_SERVICE_PORT", "443");
  CHECK(failure() == Naming{"automountServiceAccountToken"});
  machine.home.write("account/ca.crt", some_pem("pod"));
  const auto token_file = machine.home.write("account/token", "pod-token");
  const auto in_pod = kube::load_kubeconfig(choice);
  CHECK(in_pod.server == "https://[::1]:443");
  CHECK(in_pod.transport.ca_pem == some_pem("pod"));
  CHECK(in_pod.token_file == token_file);
  CHECK(error_of([&] {
          kube::load_kubeconfig({"", "named", choice.service_account});
        }) == Naming{"--kubeconfig", "KUBECONFIG", "~/.kube/config"});

  machine.home.write(".kube/config", kubeconfig_text(some_server));
  CHECK(kube::load_kubeconfig(choice).server == "https://main.localhost");

  const ScopedVariable list("KUBECONFIG", kubeconfig_text(some_server, "token: hush"));
  CHECK(failure() == Naming{"KUBECONFIG", "no file", "colons"});
  CHECK_FALSE(failure() == Containing{"hush"});
}

TEST_CASE("a kubeconfig's impersonation is honoured or refused, never dropped") {
  CHECK(load_text(kubeconfig_text(some_server,
                                  "as: jane, as-uid: 7, as-groups: [a, b], as-user-extra: {x.io/y: [z]}"))
            .impersonation == Lines{"Impersonate-User: jane", "Impersonate-Uid: 7", "Impersonate-Group: a",
                                    "Impersonate-Group: b", "Impersonate-Extra-x.io%2Fy: z"});
  CHECK(refusal_of(kubeconfig_text(some_server, "as-groups: [a]")) == Naming{"as-groups", "`as`"});
  CHECK(refusal_of(kubeconfig_text(some_server, "as: ' '")) == Naming{"impersonate", "blank"});
  CHECK(refusal_of(kubeconfig_text(some_server, "as: jane, as-groups: a")) == Naming{"as-groups", "list"});
}

TEST_CASE("S29: insecure-skip-tls-verify is refused, with how to fix it") {
  for (const std::string yes : {"true", "True", "yes", "'true'"}) {
    const auto refusal = refusal_of(kubeconfig_text(some_server + ", insecure-skip-tls-verify: " + yes));
    CHECK(refusal == Naming{"config:", "cluster \"main\"", "insecure-skip-tls-verify"});
    CHECK(refusal == Naming{"certificate-authority"});
  }
}

TEST_CASE("a fault in an entry that is not in use does no harm") {
  CHECK(load_text(kubeconfig_text(some_server) + "- {name: old, user: {auth-provider: {name: gcp}}}\n")
            .server == "https://main.localhost");
}

TEST_CASE("a kubeconfig that cannot work is refused, naming the field") {
  const auto with_cluster = [](const std::string& more) {
    return kubeconfig_text(some_server + ", " + more);
  };
  const auto with_user = [](const std::string& user) { return kubeconfig_text(some_server, user); };
  const std::string exec = "exec: {apiVersion: client.authentication.k8s.io/v1";
  const std::vector<std::pair<std::string, Naming>> cases{
      {"", {"current-context", "--context", "contexts: none"}},
      {"- a list", {"not a kubeconfig"}},
      {"clusters: {a: b}", {"clusters", "list"}},
      {"users: [{name: a}, {name: a}]", {"user \"a\"", "twice"}},
      {"current-context: a\ncontexts: [{name: a, context: {cluster: b}}]", {"no cluster", "\"b\""}},
      {kubeconfig_text(""), {"no server"}},
      {kubeconfig_text("server: [a]"), {"server", "text"}},
      {kubeconfig_text("server: 'ftp://main.localhost'"), {"server", "https://"}},
      {with_cluster("proxy-url: localhost"), {"proxy-url", "socks5://"}},
      {with_cluster("certificate-authority: gone.crt"), {"certificate-authority", "read", "gone.crt"}},
      {with_cluster("certificate-authority: /dev/null"), {"/dev/null", "PEM"}},
      {with_cluster("certificate-authority-data: DATA+OMITTED"), {"certificate-authority-data", "--raw"}},
      {with_user("client-key-data: " + encode_base64(some_pem("key"))),
       {"client-certificate", "client-key", "missing"}},
      {with_user("auth-provider: {name: gcp}"), {"auth-provider", "exec plugin"}},
      {with_user(exec + "alpha1, command: x}"), {"exec.apiVersion"}},
      {with_user(exec + "}"), {"exec", "no command"}},
      {with_user(exec + ", command: x, interactiveMode: Always}"), {"exec.interactiveMode", "IfAvailable"}},
      {"a: &a [*a]", {"nested"}},
      {std::string(5000, '['), {"config:1"}},
      {std::string(std::size_t{8} * 1024 * 1024, '#') + '#', {"8388608 bytes"}}};
  for (const auto& [text, problem] : cases) CHECK(refusal_of(text) == problem);
  CHECK(refusal_of(kubeconfig_text(some_server), "mian") ==
        Naming{"context \"mian\"", "--context", "contexts: main"});
}

TEST_CASE("S30: an error in a kubeconfig never quotes a credential") {
  const auto with_user = [](const std::string& user) { return kubeconfig_text(some_server, user); };
  CHECK(refusal_of(with_user("token: *shush")) == Naming{"config:12:17", "YAML"});
  for (const auto& text :
       {with_user("token: *shush"), with_user("token: [shush]"), with_user("client-key-data: shush"),
        with_user("client-key: '-----BEGIN shush'"), "%YAML shush\n---\n" + with_user(""),
        kubeconfig_text("server: 'https://me:shush@main.localhost'"), std::string("shush")}) {
    CHECK(refusal_of(text) == Containing{"/config:"});
    CHECK(refusal_of(text).find("shush") == std::string::npos);
    CHECK(refusal_of(text).find("redacted") == std::string::npos);
  }
}

}  // namespace
}  // namespace repool::test
