#include "tests/unit/manifest/samples.hpp"

namespace repool::test {
namespace {

std::string aws_manifest() { return edited(small_manifest, "providerType: hetzner", "providerType: aws"); }

std::string with_entry(const std::string& fields, const std::string& manifest = aws_manifest()) {
  return manifest + policy_document("{providers: {cloud: {" + fields + "}}}");
}

ModuleSettings module_from(const std::string& fields) {
  const auto loaded = load_text(with_entry(fields));
  CHECK(rendered(loaded) == "");
  return accepted(loaded).clusters.at(0).providers.at("cloud").module;
}

TEST_CASE("a cluster has the providers of its control and compute pools, and no other") {
  const auto policy =
      policy_document("{providers: {google: {module: ./gcp}, stack: {module: ./stack}}}", "wide");
  CHECK(accepted(full_manifest + policy).clusters.at(0).providers ==
        CloudProviders{{"google", {"google", "gcp", {"google"}, {"./gcp"}}}});
}

TEST_CASE(
    "a cluster that may be destroyed is searched for at the usable providers of its policy's manifest") {
  const auto policy = policy_document("{allowDestroy: [old]}");
  const auto desired = accepted(small_manifest + policy);
  CHECK(desired.providers_to_search.at("old") == desired.clusters.at(0).providers);
  CHECK(accepted(aws_manifest() + policy).providers_to_search.at("old").empty());
}

TEST_CASE("S5: a provider's backend and settings are JSON with sorted keys and YAML's types") {
  CHECK(module_from("module: ./modules//x/../aws/, backend: {type: s3, config: {region: eu, bucket: '007', "
                    "use_lockfile: true}}, settings: {tags: {team: größe}, ports: [80]}") ==
        ModuleSettings{"./modules/aws", "s3", R"({"bucket":"007","region":"eu","use_lockfile":true})",
                       R"({"ports":[80],"tags":{"team":"größe"}})"});
}

TEST_CASE("S3: a provider's entry changes no pool, and an empty one changes nothing") {
  const auto plain = accepted(aws_manifest());
  CHECK(accepted(with_entry("module: ./a, backend: {type: s3}, settings: {a: 1}")).clusters.at(0).pools ==
        plain.clusters.at(0).pools);
  CHECK(accepted(with_entry("module: '', backend: null, settings: {}")) == plain);
  CHECK(accepted(aws_manifest() + policy_document("{providers: {cloud: null}}")) == plain);
}

TEST_CASE("S3: the entries of all policies are kept, used or not, whatever their order") {
  const auto one = "---\n" + with_entry("module: ./b");
  const auto other = "---\n" + full_manifest + policy_document("{providers: {stack: {module: ./a}}}", "wide");
  CHECK(accepted(one + other).modules == ModuleEntries{{"stack", {"./a"}}, {"cloud", {"./b"}}});
  CHECK(accepted(other + one) == accepted(one + other));
}

TEST_CASE("an entry is for a provider of the policy's own manifest that runs a module") {
  const auto misspelt = only_error(edited(with_entry(""), "{cloud: {", "{clod: {"));
  CHECK(misspelt == Containing{R"(unknown provider "clod" in the policy's providers)"});
  CHECK(misspelt == Containing{R"(Did you mean "cloud"?)"});
  CHECK(only_error(edited(with_entry(""), "{cloud: {", "{google: {") + "---\n" + full_manifest) ==
        Containing{"unknown provider"});
  for (const auto* fields : {"module: ./a", "backend: {type: local}"})
    CHECK(only_error(with_entry(fields, small_manifest)) == Containing{"type hetzner does not use"});
  CHECK(only_warning(with_entry("settings: {a: 1}", small_manifest)) ==
        Containing{"type hetzner does not use"});
  CHECK(only_error(with_entry("backend: {type: S3}")) == Containing{R"(Did you mean "s3"?)"});
  CHECK(only_error(with_entry("backend: {config: {}}")) == Containing{"backend has no type"});
}

TEST_CASE("a module is a folder of the repository, or an address") {
  for (const std::string source :
       {"./", "./a b", "acme/nodes/google", "github.com/acme/nodes", "git@git.example.com:acme/nodes.git",
        "git::ssh://git@git.example.com:2222/nodes.git//gcp?ref=v1",
        "git::https://git.example.com:8443/a?ref=b@1"})
    CHECK(module_from("module: '" + source + "'").source == source);
  for (const auto& each : StringMap{{"../a", "leads out of the repository"},
                                    {"./a/../../b", "leads out of the repository"},
                                    {"/srv/a", "is an absolute path"},
                                    {"~/a/b/c", "is an absolute path"},
                                    {"file:///srv/a", "is an absolute path"},
                                    {".\\a", "has a backslash"},
                                    {"..", "is neither ./FOLDER nor"},
                                    {"modules/gcp", "is neither ./FOLDER nor"}})
    CHECK(only_error(with_entry("module: '" + each.first + "'")) == Containing{each.second});
}

TEST_CASE("a local backend keeps its state at an absolute path") {
  CHECK(module_from("backend: {type: local, config: {workspace_dir: /srv/state}}").backend_type == "local");
  CHECK(only_error(with_entry("backend: {type: local, config: {path: /srv/a}}")) ==
        Containing{"has no config.workspace_dir"});
  CHECK(only_error(with_entry("backend: {type: local, config: {workspace_dir: state}}")) ==
        Containing{"config.workspace_dir is not an absolute path"});
  CHECK(only_error(with_entry("backend: {type: local, config: {workspace_dir: /srv, path: ~/a}}")) ==
        Containing{"config.path is not an absolute path"});
}

TEST_CASE("S30: a credential in a provider's entry is refused, and is shown nowhere") {
  for (const auto* fields :
       {"module: 'git::https://ada:hunter2@git.example.com/a'",
        "module: 'git::https://hunter2@git.example.com/a'",
        "module: 'git::ssh://ada:hunter2/x@git.example.com/a'",
        "module: 'git@git.example.com:a?sshkey=hunter2'",
        "backend: {type: s3, config: {secret_key: hunter2}}",
        "backend: {type: s3, config: {assume: {web_identity_token: hunter2}}}",
        "backend: {type: pg, config: {conn_str: 'postgres://ada:hunter2@db.example.com/state'}}",
        "backend: {type: pg, config: {conn_str: 'host=db password = hunter2'}}",
        "backend: {type: consul, config: {address: 'https://example.com/s?access_token=hunter2'}}",
        "settings: {users: [{adminPassword: hunter2}]}", "settings: {secret: [hunter2]}",
        "settings: {pem: '-----BEGIN PRIVATE KEY----- hunter2'}"}) {
    CAPTURE(fields);
    const auto error = only_error(with_entry(fields));
    CHECK(error == Containing{"would be copied into the status"});
    CHECK(error.find("hunter2") == std::string::npos);
  }
  // Nor by another diagnostic of the same line.
  for (const auto* fields :
       {"modul: ./a, settings: {secret: hunter2}", "backend: {type: s3, secret_key: hunter2}"})
    CHECK(refusal(with_entry(fields)).find("hunter2") == std::string::npos);
}

TEST_CASE("a setting that only sounds like a credential is accepted") {
  CHECK(module_from(
            "settings: {key: a.tfstate, kms_key_id: k, kms_encryption_key: k, secret_suffix: s, token: '', "
            "use_token: true, http_tokens: required, credentials: /etc/gcp.json, password_file: /a, "
            "conn_str: 'postgres://ada@db.example.com:5432/state'}")
            .settings == Containing{"a.tfstate"});
}

TEST_CASE("every name that goes on a server can be a label value") {
  for (const std::string name : {"cloud", "web", "prod"}) {
    for (const auto& bad : {name + "-", "." + name, name + std::string(63, 'a')})
      CHECK(refusal(replaced_everywhere(small_manifest, name, bad)) == Containing{"name is "});
  }
}

}  // namespace
}  // namespace repool::test
