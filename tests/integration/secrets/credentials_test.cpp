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
  for (const auto& each : StringMap{{"first-line\nsecond-line", "has more than one line"},
                                    {"\xef\xbb\xbf\r\n", "is empty"},
                                    {"\x9f\x01", "is not text"}}) {
    CHECK(error_of([&] {
            credentials_from("hetzner", {{"CREDENTIALS", each.first}});
          }) ==
          "key credentials of secret login cannot be used: the variable REPOOL_SECRET_LOGIN_CREDENTIALS " +
              each.second);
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
  CHECK(secrets::unmet(CloudProviders{{"one", provider_of("hetzner")}, {"two", provider_of("aws")}},
                       resolver) == Lines{"keys accesskey, secretkey of secret login were not found. Looked "
                                          "in: no folder, as --secrets is not "
                                          "given; the variable REPOOL_SECRET_LOGIN_ACCESSKEY; the variable "
                                          "REPOOL_SECRET_LOGIN_SECRETKEY. It is "
                                          "needed for provider two."});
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
  CHECK(error(key) == "--ssh-key takes the name of a file, not the key itself");
  CHECK(error(folder.path() / "absent") == Containing{"absent: No such file"});
  CHECK(error(folder.write("locked", make_ssh_key({"-t", "ed25519", "-a", "1", "-N", "a phrase"}))) ==
        Containing{"locked has a passphrase"});
  CHECK(error(folder.write("id.pub", "ssh-ed25519 AAAA\n"))
            .ends_with("id.pub is a public key; give the private one"));
}

}  // namespace
}  // namespace repool::test
