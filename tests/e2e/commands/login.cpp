#include "tests/e2e/commands/login.hpp"

#include <fmt/format.h>

#include "model/text.hpp"
#include "support/base64.hpp"

namespace repool::test {
namespace {

// `kind` is "Role" or "ClusterRole". It returns once the server's authoriser knows of the role's first right.
void bind_account(ClusterApi& api, const std::string& account, const std::string& kind,
                  const std::string& role) {
  const std::string prefix = kind == "Role" ? "/apis/rbac.authorization.k8s.io/v1/namespaces/default/"
                                            : "/apis/rbac.authorization.k8s.io/v1/cluster";
  api.post(prefix + "rolebindings",
           {{"metadata", {{"name", account}}},
            {"roleRef", {{"kind", kind}, {"name", role}}},
            {"subjects", {{{"kind", "ServiceAccount"}, {"namespace", "default"}, {"name", account}}}}});
  const auto rule = api.get(prefix + "roles/" + role).at("rules").at(0);
  nlohmann::json review;
  review["spec"] = {{"user", "system:serviceaccount:default:" + account},
                    {"resourceAttributes",
                     {{"namespace", "default"},
                      {"group", rule.at("apiGroups").at(0)},
                      {"resource", rule.at("resources").at(0)},
                      {"verb", rule.at("verbs").at(0)}}}};
  REQUIRE(eventually([&] {
    return api.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"] ==
           true;
  }));
}

}  // namespace

std::filesystem::path deploy_example(const std::string& name) {
  return REPOOL_SOURCE_DIR "/examples/deploy/" + name;
}

std::string kubectl(ClusterApi& api, Lines arguments, const std::string& input) {
  const std::filesystem::path cache = api.kubeconfig_file().string() + ".cache";
  arguments.insert(arguments.begin(),
                   {"kubectl", "--kubeconfig", api.kubeconfig_file(), "--cache-dir", cache});
  const auto result = run_process({arguments}, 2min, input);
  INFO(join(arguments, " "));
  REQUIRE(result.errors == "");
  REQUIRE(result.exit_code == 0);
  return result.output;
}

Login::Login(ClusterApi& api, const std::string& cluster_role, const std::string& role) {
  const auto name = "login-" + random_hex(4);
  const std::string accounts = "/api/v1/namespaces/default/serviceaccounts";
  user_ = "system:serviceaccount:default:" + name;
  api.post(accounts, {{"metadata", {{"name", name}}}});
  bind_account(api, name, "ClusterRole", cluster_role);
  if (!role.empty()) bind_account(api, name, "Role", role);
  const std::string token =
      api.post(accounts + "/" + name + "/token", R"({"spec": {}})"_json)["status"]["token"];
  folder_.write("kubeconfig", fmt::format(R"(contexts: [{{name: limited, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{server: "{}", certificate-authority-data: "{}"}}}}]
users: [{{name: u, user: {{token: "{}"}}}}])",
                                          api.connection().server,
                                          encode_base64(api.connection().transport.ca_pem), token));
}

Command Login::command(Lines arguments) const {
  arguments.insert(arguments.end(), {"--kubeconfig", folder_.path() / "kubeconfig", "--context", "limited"});
  return repool_command(arguments);
}

ProcessResult Login::run(const Lines& arguments) const { return run_process(command(arguments), 5min); }

}  // namespace repool::test
