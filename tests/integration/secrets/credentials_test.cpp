#include "model/text.hpp"
#include "secrets/needs.hpp"
#include "support/log.hpp"
#include "tests/integration/secrets/keys.hpp"

namespace repool::test {
namespace {

CloudProvider provider_of(const std::string& type) { return {"cloud", type, {"login"}}; }

// The keys are in upper case, as in their variables.
StringMap credentials_from(const std::string& type, const StringMap& keys) {
  secrets::Options options;
  for (const auto& [key, value] : keys) options.variables["REPOOL_SECRET_LOGIN_" + key] = value;
  return secrets::Resolver(options).credentials(provider_of(type));
}

TEST_CASE("a provider gets the keys of its type, and the optional ones that are there") {
  CHECK(credentials_from("aws", {{"ACCESSKEY", "a"}, {"SECRETKEY", "b"}, {"TOKEN", "c"}}) ==
        StringMap{{"accesskey", "a"}, {"secretkey", "b"}});
  CHECK(credentials_from("cloudrift", {{"TOKEN", "a"}, {"TEAMID", "b"}}) ==
        StringMap{{"token", "a"}, {"teamid", "b"}});
  CHECK(credentials_from("cloudrift", {{"TOKEN", "a"}}) == StringMap{{"token", "a"}});
  CHECK(credentials_from("cloudrift", {{"TOKEN", "a"}, {"TEAMID", "\n"}}) == StringMap{{"token", "a"}});
}

TEST_CASE("a token is the same however its file was saved") {
  for (const auto& saved :
       Lines{"t0k", "t0k\n", "\xef\xbb\xbft0k\r\n\r\n", std::string("\xff\xfet\0\x30\0k\0\n\0", 10)})
    CHECK(credentials_from("hetzner", {{"CREDENTIALS", saved}}).at("credentials") == "t0k");
  for (const auto& each : StringMap{
           {"first-line\nsecond-line", "one line"}, {"\xef\xbb\xbf\r\n", "empty"}, {"\x9f\x01", "text"}}) {
    const auto error = error_of([&] { credentials_from("hetzner", {{"CREDENTIALS", each.first}}); });
    CHECK(error == Naming{"credentials", "login", "REPOOL_SECRET_LOGIN_CREDENTIALS", each.second});
    CHECK_FALSE(error == Containing{"-line"});
  }
}

TEST_CASE("S30: each credential is hidden from the log, also a line of a key within JSON") {
  const auto values = credentials_from(
      "gcp",
      {{"GCPPROJECT", "\xef\xbb\xbfmarked-project\r\n"},
       {"CREDENTIALS", "\xef\xbb\xbf{\r\n  \"private_key\": \"-----BEGIN\\nMarkedLineOfTheKey\\n\"\r\n}"}});
  CHECK(values.at("credentials") == "{\n  \"private_key\": \"-----BEGIN\\nMarkedLineOfTheKey\\n\"\n}\n");
  CHECK(log::redact("marked-project, MarkedLineOfTheKey") == "[redacted], [redacted]");
}

TEST_CASE("one sentence for each provider names all its missing keys, and where they were looked for") {
  secrets::Resolver resolver({.variables = {{"REPOOL_SECRET_LOGIN_CREDENTIALS", "a"}}});
  const auto problems =
      secrets::unmet(CloudProviders{{"one", provider_of("hetzner")}, {"two", provider_of("aws")}}, resolver);
  REQUIRE(problems.size() == 1);
  CHECK(problems[0] == Naming{"accesskey", "secretkey", "login", "--secrets", "REPOOL_SECRET_LOGIN_ACCESSKEY",
                              "REPOOL_SECRET_LOGIN_SECRETKEY", "two"});
  CHECK(problems[0].find("--secrets") == problems[0].rfind("--secrets"));
}

TEST_CASE("S30: the file of --ssh-key is tidied and hidden, and no error quotes it") {
  const TempDir folder;
  const auto key = make_ssh_key();
  const auto file = folder.write("id", "\xef\xbb\xbf" + key.substr(0, key.size() - 1));
  CHECK(secrets::read_private_key(file) == key);
  CHECK(log::redact(telling_line(key)) == "[redacted]");

  const auto error = [](const std::filesystem::path& path) {
    return error_of([&] { secrets::read_private_key(path); });
  };
  CHECK(error(key) == Naming{"--ssh-key", "key itself"});
  for (const auto& line : split(key, '\n')) CHECK_FALSE(error(key) == Containing{line});
  CHECK(error(folder.path() / "absent") == Containing{"absent: No such file"});
  CHECK(error(folder.write("locked", make_ssh_key({"-t", "ed25519", "-a", "1", "-N", "a phrase"}))) ==
        Naming{"locked", "passphrase"});
  const auto of_public_key = error(folder.write("id.pub", "ssh-ed25519 AAAA\n"));
  CHECK(of_public_key == Naming{"id.pub", "public key"});
  CHECK_FALSE(of_public_key == Naming{"AAAA"});
}

}  // namespace
}  // namespace repool::test
