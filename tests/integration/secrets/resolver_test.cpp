#include "secrets/resolver.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "model/text.hpp"
#include "secrets/needs.hpp"
#include "support/base64.hpp"
#include "support/log.hpp"
#include "support/system.hpp"
#include "tests/integration/secrets/keys.hpp"

namespace repool::test {
namespace {

const SecretRef ssh_ref{"ssh-key", "infra"};
constexpr const char* ssh_variable = "REPOOL_SECRET_SSH_KEY_PRIVATEKEY";
constexpr const char* ssh_file_in_git = "secrets/ssh-key/privatekey.age";

// The places, and a new resolver for each question.
struct Places {
  TempDir folder;
  secrets::Options options{.folder = folder.path()};
  StringMap committed;

  void connect(secrets::Resolver& resolver) const {
    resolver.use({{"prod", "."}, [this](const std::string& path) {
                    return committed.contains(path) ? std::optional(committed.at(path)) : std::nullopt;
                  }});
  }
  std::string value(const SecretRef& secret = ssh_ref) const {
    secrets::Resolver resolver(options);
    connect(resolver);
    return resolver.value(secret, "privatekey");
  }
  std::string error(const SecretRef& secret = ssh_ref) const {
    return error_of([&] { value(secret); });
  }
};

std::string secret_document(const std::string& ns, const std::string& body) {
  return fmt::format("---\nkind: Secret\nmetadata: {{name: ssh-key, namespace: '{}'}}\n{}\n", ns, body);
}

std::string as_private_key(const std::string& saved) {
  return secrets::Resolver({.variables = {{ssh_variable, saved}}}).private_key(ssh_ref);
}

std::string with_line_ends(const std::string& text, std::string_view end) {
  return join(split(text, '\n'), end);
}

TEST_CASE("a secret comes from a file, else a document, else a variable, else the repository") {
  const AgeKey age;
  Places places;
  places.options.age_identity = age.file();
  places.committed[ssh_file_in_git] = age.binary("at the root");
  CHECK(places.value() == "at the root");
  places.committed[std::string("prod/") + ssh_file_in_git] = age.binary("beside the manifests");
  places.options.variables[ssh_variable] = "";
  CHECK(places.value() == "beside the manifests");
  places.options.variables[ssh_variable] = "in a variable";
  CHECK(places.value() == "in a variable");
  places.folder.write("all.yaml", secret_document("infra", "stringData: {privatekey: in a document}"));
  CHECK(places.value() == "in a document");
  places.folder.write("ssh-key/privatekey", "in a file");
  CHECK(places.value() == "in a file");
}

TEST_CASE("a Secret is read as Kubernetes mounts it") {
  const Places places;
  const auto mount =
      places.folder.write("ssh-key/..2027_01_05/privatekey", "mounted").parent_path().parent_path();
  std::filesystem::create_symlink("..2027_01_05", mount / "..data");
  std::filesystem::create_symlink("..data/privatekey", mount / "privatekey");
  CHECK(places.value() == "mounted");
}

TEST_CASE("Secret documents are read as YAML or JSON, alone or in lists") {
  const auto item = fmt::format(R"("metadata": {{"name": "ssh-key"}}, "data": {{"privatekey": "{}"}})",
                                encode_base64("the value"));
  for (const auto& text :
       {R"({"kind": "Secret", )" + item + "}",
        R"({"kind": "List", "items": [{"kind": "ConfigMap"}, {"kind": "Secret", )" + item + "}]}",
        R"({"kind": "SecretList", "items": [{)" + item + "}]}",
        "\xef\xbb\xbf" +
            with_line_ends(
                secret_document("", "data: {privatekey: b2xk}\nstringData: {privatekey: the value}"),
                "\r\n")}) {
    Places places;
    const auto file = places.folder.write("deep/s.yml", text);
    CHECK(places.value() == "the value");
    places.options.folder = file;
    CHECK(places.value() == "the value");
  }
}

TEST_CASE("namespaces tell Secret documents apart") {
  const Places places;
  places.folder.write("a.yaml", secret_document("infra", "stringData: {privatekey: of-infra}"));
  CHECK(places.value({"ssh-key"}) == "of-infra");
  CHECK(places.error({"ssh-key", "dev"}) == Naming{"dev/ssh-key", "a.yaml:2", "namespace"});
  places.folder.write("b.yaml", secret_document("dev", "stringData: {privatekey: of-dev}"));
  CHECK(places.error({"ssh-key"}) == Naming{"a.yaml:2", "b.yaml:2", "differ"});
  places.folder.write("c.yaml", secret_document("", "stringData: {privatekey: of-none}"));
  CHECK(places.value({"ssh-key", "dev"}) == "of-dev");
  CHECK(places.value({"ssh-key", "test"}) == "of-none");
}

TEST_CASE("a missing secret's error names every place that was looked in, in that order") {
  const Places places;
  places.folder.write("a.yaml", secret_document("infra", "stringData: {id_rsa: x}"));
  const auto folder = places.folder.path().string();
  auto rest = places.error();
  for (const auto& name :
       Lines{"privatekey", "infra/ssh-key", folder + "/ssh-key/privatekey", folder, folder + "/a.yaml:2",
             "lacks", ssh_variable, std::string("prod/") + ssh_file_in_git, ssh_file_in_git}) {
    REQUIRE(rest == Naming{name});
    rest.erase(0, rest.find(name) + name.size());
  }
  CHECK(places.error({"../ssh-key"}) == Naming{"../ssh-key", "valid"});
}

TEST_CASE("S30: a document that cannot be used is named, and none of it is quoted") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"stringData: {privatekey: \"s3cr3t\\q\"}", "a.yaml:4"},
      {"stringData: {privatekey: *s3cr3t}", "anchor"},
      {"stringData: {privatekey: 's3cr3t}", "quote"},
      {"stringData: {privatekey: s3cr3t, privatekey: s3cr3t}", "repeated"},
      {"data: {privatekey: s3cr3t!}", "Base64"},
      {"stringData: {privatekey: 'ENC[s3cr3t]'}\nsops: {version: 3}", "SOPS"},
      {"stringData: {privatekey: '', other: s3cr3t}", "empty"}};
  std::string logged;
  log::redirect([&](std::string_view line) { logged += line; });
  for (const auto& each : cases) {
    const Places places;
    places.folder.write("a.yaml", secret_document("infra", each.first));
    const auto error = places.error();
    CHECK(error == Naming{"a.yaml", each.second});
    CHECK((error + logged).find("s3cr3t") == std::string::npos);
  }
  log::redirect({});
}

TEST_CASE("a private key works however it was saved, and is hidden from the log") {
  const auto key = make_ssh_key();
  std::string utf16 = "\xff\xfe";
  for (const char letter : key) utf16 += {letter, '\0'};
  for (const auto& saved : {key, "\xef\xbb\xbf" + with_line_ends(key, "\r\n"),
                            "\n  " + with_line_ends(key, " \n  "), with_line_ends(key, "\\n"), utf16})
    CHECK(as_private_key(saved) == key);
  CHECK(log::redact("bad line " + telling_line(key)) == "bad line [redacted]");
}

TEST_CASE("what is no private key is an error that says what it is") {
  const auto key = make_ssh_key();
  const auto error = [](const std::string& saved) { return error_of([&] { as_private_key(saved); }); };
  CHECK(error("ssh-ed25519 AAAAC3 me") == Naming{ssh_variable, "public key"});
  CHECK(error(key.substr(0, 200)) == Naming{ssh_variable, "END"});
  CHECK(error(with_line_ends(key, " ")) == Naming{ssh_variable, "one line"});
  CHECK(error(encode_base64(key)) == Naming{ssh_variable, "Base64"});
  CHECK(error("/home/me/.ssh/id") == Naming{ssh_variable, "OpenSSH", "PEM"});
  for (const auto* form : {"RFC4716", "PEM", "PKCS8"}) {
    CHECK_NOTHROW(as_private_key(make_ssh_key({"-t", "ecdsa", "-m", form, "-N", ""})));
    CHECK(error(make_ssh_key({"-t", "ecdsa", "-m", form, "-a", "1", "-N", "locked"})) ==
          Naming{ssh_variable, "passphrase"});
  }
}

TEST_CASE("an armoured file and its identity may have been saved on Windows, and an SSH key is an identity") {
  const AgeKey age;
  Places places;
  places.options.age_identity =
      places.folder.write("id", "\xef\xbb\xbf" + with_line_ends(read_file(age.file()), "\r\n"));
  places.committed[ssh_file_in_git] = "\xef\xbb\xbf" + with_line_ends(age.armoured("armoured"), "\r\n");
  CHECK(places.value() == "armoured");

  write_file(places.options.age_identity, make_ssh_key());
  const std::string recipient(trim(output_of({"ssh-keygen", "-y", "-f", places.options.age_identity})));
  places.committed[ssh_file_in_git] = output_of({"age", "-r", recipient}, "for an SSH key");
  CHECK(places.value() == "for an SSH key");
}

TEST_CASE("S30: a file that cannot be decrypted is an error that gives the cause, and quotes nothing") {
  const AgeKey age;
  Places places;
  auto& file = places.committed[ssh_file_in_git];
  const auto whole = file = age.binary("the plain text");
  const auto error = [&] {
    auto text = places.error();
    for (const auto* content : {"the plain text", "no key", "AGE-SECRET-KEY-", "age-encryption.org", "age: "})
      CHECK_FALSE(text == Containing{content});
    return text;
  };
  CHECK(error() == Naming{ssh_file_in_git, "--age-identity FILE"});
  places.options.age_identity = places.folder.path() / "absent";
  CHECK(error() == Containing{"absent: No such file"});
  places.options.age_identity = split(read_file(age.file()), '\n').back();
  CHECK(error() == Naming{"--age-identity", "key itself"});
  places.options.age_identity = places.folder.write("id", "no key");
  CHECK(error() == Naming{"--age-identity", "SSH private key"});
  places.folder.write("id", read_file(AgeKey().file()));
  CHECK(error() == Naming{ssh_file_in_git, "--age-identity", "any key"});
  places.options.age_identity = age.file();
  file = whole.substr(0, whole.size() - 3);
  CHECK(error() == Naming{ssh_file_in_git, "damaged"});
  file = "the plain text\n";
  CHECK(error() == Naming{ssh_file_in_git, "encrypted with age"});
}

TEST_CASE("S30: no program that is started gets a secret's variable") {
  setenv(ssh_variable, "in the environment", 1);
  REQUIRE(output_of({"env"}) == Containing{ssh_variable});
  CHECK(secrets::take_variables().at(ssh_variable) == "in the environment");
  CHECK(output_of({"env"}).find("REPOOL_SECRET_") == std::string::npos);
}

TEST_CASE("a host needs the manifest's secret, and the recorded one only once it has left") {
  const ClusterSpec spec{.pools = {{.name = "web", .logins = {{"a", {.endpoint = "a", .secret = {"new"}}}}}}};
  ClusterRecord record;
  for (const auto* host : {"a", "b"})
    record.nodes.push_back({.identity = {.pool = "web"},
                            .host = {.login = {.endpoint = host, .secret = {std::string("old-") + host}}}});
  const auto only_user = [](const secrets::Needs& needs, const std::string& secret) {
    REQUIRE(needs.at({secret}).size() == 1);
    return needs.at({secret}).front();
  };
  const Naming has_left{"left"};
  const auto needs = secrets::needs_of(&spec, &record);
  CHECK(needs.size() == 2);
  CHECK(only_user(needs, "new") == Naming{"a", "web"});
  CHECK_FALSE(only_user(needs, "new") == has_left);
  CHECK(only_user(needs, "old-b") == Naming{"b", "web"});
  CHECK(only_user(needs, "old-b") == has_left);

  const auto recorded = secrets::recorded_needs(&record);
  CHECK(recorded.size() == 2);
  for (const std::string host : {"a", "b"}) {
    CHECK(only_user(recorded, "old-" + host) == Naming{host, "web"});
    CHECK_FALSE(only_user(recorded, "old-" + host) == has_left);
  }
}

}  // namespace
}  // namespace repool::test
