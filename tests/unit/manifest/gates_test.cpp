#include "tests/unit/manifest/samples.hpp"

namespace repool::test {
namespace {

const std::string any_call = "{exec: {command: [ok]}}";

std::string with_gates(const std::string& list) {
  return small_manifest + policy_document("{gates: [" + list + "]}");
}
std::string gate_named(const std::string& name, const std::string& fields = "until: " + any_call) {
  return "{name: " + name + ", selector: {matchLabels: {app: db}}, " + fields + "}";
}
std::string with_until(const std::string& call) {
  return with_gates(gate_named("db", "until: {" + call + "}"));
}
std::string with_start(const std::string& call) {
  return with_gates(gate_named("db", "until: " + any_call + ", start: {" + call + "}"));
}

Gate only_gate(const std::string& text) {
  const auto loaded = load_text(text);
  CHECK(rendered(loaded) == "");
  return accepted(loaded).clusters.at(0).policy.gates.at(0);
}

TEST_CASE("a gate's guards are read as normal paths and storage classes") {
  const auto guarding = [](const std::string& guards) {
    return with_gates(gate_named("db", "until: " + any_call + ", guards: " + guards));
  };
  CHECK((only_gate(guarding("{paths: [/var/lib/store/, /data//x], storageClasses: [fast]}")).guards ==
         GuardedData{{"/data/x", "/var/lib/store"}, {"fast"}}));
  CHECK(rendered(load_text(guarding("{paths: [var/lib/store]}"))) == Containing{"Begin it with a slash"});
}

TEST_CASE("repairs can be limited to restarts, or turned off") {
  const auto read = [](const std::string& spec) {
    return accepted(load_text(small_manifest + policy_document(spec))).clusters.at(0).policy.repairs;
  };
  CHECK(read("{}") == Repairs::Replace);
  CHECK(read("{repairs: Restart}") == Repairs::Restart);
  CHECK(read("{repairs: None}") == Repairs::None);
  for (const auto* wrong : {"{repairs: false}", "{repairs: }", "{repairs: Off}"})
    CHECK_FALSE(load_text(small_manifest + policy_document(wrong)).desired);
}

const std::string whole_policy = R"(---
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata: {name: shop}
spec:
  gates:
    - name: postgres
      namespace: db
      selector:
        matchLabels: {app: postgres}
        matchExpressions:
          - {key: tier, operator: NotIn, values: [b, a]}
          - {key: example.com/main, operator: Exists}
      interval: 2s
      start:
        exec:
          container: db
          command:
            - sh
            - -c
            - |
              pod={pod}
              switch "${pod}"
        timeout: 10m
      until:
        http:
          port: 18083
          path: /x/{pod}
          headers: {Accept: text/plain}
          body: ""
          secret: login
          statuses: [204, 200]
          orBodyContains: begun
          field: {path: .state, in: [1.30, on], notIn: [007]}
      finish:
        object: {apiVersion: v1, kind: ConfigMap, namespace: x, name: "{oldPod}", patch: {data: {a: "{pod}", b: null}}}
      settled:
        object:
          apiVersion: longhorn.io/v1beta2
          kind: Volume
          labelSelector: node={node}
          where: {path: .status.state, equals: attached}
          mayBeNone: true
          field: {path: ".status.conditions[type=Ready].status", equals: True}
)";

std::string whole_gate() { return small_manifest + whole_policy; }

TEST_CASE("a gate is read with all its fields, however its file was saved") {
  using Operator = LabelRequirement::Operator;
  const Gate expected{
      .name = "postgres",
      .ns = "db",
      .selector = {{"app", Operator::In, {"postgres"}},
                   {"example.com/main", Operator::Exists},
                   {"tier", Operator::NotIn, {"a", "b"}}},
      .start = GateCall{ExecCall{"db", {"sh", "-c", "pod={pod}\nswitch \"${pod}\"\n"}}, 10min},
      .until = {HttpCall{.port = 18083,
                         .path = "/x/{pod}",
                         .headers = {{"Accept", "text/plain"}},
                         .secret = "login",
                         .statuses = {200, 204},
                         .field = FieldTest{".state", {"1.30", "on"}, {"007"}},
                         .or_body_contains = "begun"}},
      .finish = GateCall{ObjectCall{.api_version = "v1",
                                    .kind = "ConfigMap",
                                    .ns = "x",
                                    .name = "{oldPod}",
                                    .patch = R"({"data":{"a":"{pod}","b":null}})"}},
      .settled = GateCall{ObjectCall{.api_version = "longhorn.io/v1beta2",
                                     .kind = "Volume",
                                     .label_selector = "node={node}",
                                     .where = FieldTest{".status.state", {"attached"}},
                                     .may_be_none = true,
                                     .field = FieldTest{".status.conditions[type=Ready].status", {"True"}}}},
      .interval = 2s};
  CHECK(only_gate(whole_gate()) == expected);
  CHECK(only_gate("\xef\xbb\xbf" + replaced_everywhere(whole_gate(), "\n", "\r\n")) == expected);
}

TEST_CASE("S3: gates are sorted by name, and each name is a DNS label that is used once") {
  CHECK(accepted(with_gates(gate_named("b") + "," + gate_named("a"))) ==
        accepted(with_gates(gate_named("a") + "," + gate_named("b"))));
  CHECK(only_error(with_gates(gate_named("a") + "," + gate_named("a"))) ==
        Containing{"gate name \"a\" is already used"});
  CHECK(only_error(with_gates(gate_named("My.db"))) == Containing{"not a DNS label"});
}

TEST_CASE("S5: a command's words stay as they were written") {
  CHECK(std::get<ExecCall>(only_gate(with_until("exec: {command: [x, 1.30, on, 007, '', 0x1F]}")).until.what)
            .command == Lines{"x", "1.30", "on", "007", "", "0x1F"});
  CHECK(only_error(with_until("exec: {command: [x, null]}")) == Containing{"Quote them"});
  CHECK(only_error(with_until("exec: {command: pg_isready -q}")) == Containing{"[sh, -c,"});
  CHECK(only_warning(with_until("exec: {command: [pg_isready -q]}")) == Containing{"No shell splits it"});
}

TEST_CASE("an action is a POST and a condition a GET, and a body that is a map is JSON") {
  const auto action = [](const std::string& fields) {
    return std::get<HttpCall>(only_gate(with_start("http: {" + fields + "}")).start->what);
  };
  CHECK(std::get<HttpCall>(only_gate(with_until("http: {port: 80}")).until.what) == HttpCall{.port = 80});
  CHECK(action("port: 80, body: {rate: 5, node: '{node}'}") ==
        HttpCall{.port = 80,
                 .method = "POST",
                 .headers = {{"Content-Type", "application/json"}},
                 .body = R"({"node":"{node}","rate":5})"});
  CHECK(action("port: 80, body: {}, headers: {content-type: a/b}").headers ==
        StringMap{{"content-type", "a/b"}});
  CHECK(action("port: 80, method: PUT, body: 1.30") == HttpCall{.port = 80, .method = "PUT", .body = "1.30"});
  for (const std::string url :
       {"http://{ip}:8080/a?b={oldPod}", "https://{pod}.db.{namespace}.svc", "http://[::1]/"})
    CHECK(action("url: '" + url + "'").url == url);
}

TEST_CASE("a faulty condition gives one error, which says what is wrong") {
  const std::string object = "object: {apiVersion: v1, kind: Pod, ";
  const std::string field = "field: {path: .a, equals: b}";
  for (const auto& each :
       StringMap{{"timeout: 1s", "has nothing to call"},
                 {"exec: {command: [a]}, http: {port: 1}", "has exec and http"},
                 {"exec: {command: []}", "command is empty"},
                 {"exec: {command: ['']}", "starts with an empty word"},
                 {"exec: {command: [a, " + std::string(65536, 'b') + "]}", "the limit is 64 KiB"},
                 {"exec: {command: [a]}, timeout: 0", "above 0, and up to 10m"},
                 {"exec: {command: [a]}, timeout: 601s", "above 0, and up to 10m"},
                 {"exce: {command: [a]}", "Did you mean \"exec\"?"},
                 {"http: {path: /}", "neither port nor url"},
                 {"http: {port: 65536}", "from 1 to 65535"},
                 {"http: {port: 1, url: 'http://a'}", "both url and port"},
                 {"http: {port: 1, path: a}", "does not start with /"},
                 {"http: {port: 1, path: '/a b'}", "has a space"},
                 {"http: {port: 1, body: a}", "its method is GET"},
                 {"http: {url: 'ftp://a'}", "does not start with http://"},
                 {"http: {url: 'http://{oldNode}/'}", "no valid host"},
                 {"http: {url: 'http://{podIP}/'}", "no valid host"},
                 {"http: {url: 'http://a:0/'}", "no valid host"},
                 {R"(http: {port: 1, headers: {A: "b\r\nC: d"}})", "has a line break"},
                 {R"(http: {port: 1, headers: {"A\nB": c}})", "not a header's name"},
                 {"http: {port: 1, headers: {A: b, a: c}}", "is already used"},
                 {"http: {port: 1, headers: {Content-Length: 1}}", "cannot set Content-Length"},
                 {"http: {port: 1, field: {path: '.a[', equals: b}}", "is not a field path"},
                 {"http: {port: 1, field: {path: .a, equals: b, in: [c]}}", "both `equals` and `in`"},
                 {"http: {port: 1, field: {path: .a, equals: b, notIn: [b]}}", "rules it out"},
                 {"http: {port: 1, field: {path: .a, in: []}}", "in is empty"},
                 {object + "name: a}", "is a condition, but has no field"},
                 {object + field + ", patch: {a: b}}", "only for an action"},
                 {object + field + ", name: a, labelSelector: b}", "both name and labelSelector"},
                 {object + field + ", name: a/b}", "not a valid name"},
                 {object + field + ", namespace: '{ns}'}", "Did you mean {namespace}?"},
                 {object + field + ", labelSelector: {a: b}}", "--selector"},
                 {"object: {apiVersion: v1, kind: Secret, " + field + "}", "cannot be Secret"}}) {
    CAPTURE(each.second);
    CHECK(only_error(with_until(each.first)) == Containing{each.second});
  }
}

TEST_CASE("an action on an object has a name and a patch, and nothing of a condition") {
  for (const auto& each :
       StringMap{{"name: a", "has no patch"},
                 {"patch: {a: b}", "has no name"},
                 {"name: a, patch: {}", "patch is empty"},
                 {"name: a, patch: [a]", "must be a map"},
                 {"name: a, patch: {a: {pod}}", "a placeholder without quotes"},
                 {"name: a, patch: {a: b}, labelSelector: c", "only for a condition"},
                 {"name: a, patch: {a: b}, field: {path: .a, equals: b}", "only for a condition"}})
    CHECK(only_error(with_start("object: {apiVersion: v1, kind: Pod, " + each.first + "}")) ==
          Containing{each.second});
}

TEST_CASE("a gate needs an `until`, and a selector that narrows") {
  CHECK(only_error(with_gates(gate_named("a", "start: " + any_call))) == Containing{"gates[a] has no until"});
  CHECK(only_error(with_gates(gate_named("a", "interval: 0s, until: " + any_call))) == Containing{"above 0"});
  CHECK(only_error(with_gates(repeated(gate_named("a") + ",", 101))) == Containing{"the limit is 100"});
  for (const auto& each :
       StringMap{{"{}", "selects by no label"},
                 {"{matchLabels: {}}", "selects by no label"},
                 {"{matchLabels: {a b: c}}", "not valid in Kubernetes"},
                 {"{matchExpressions: [{key: a, operator: In}]}", "needs values"},
                 {"{matchExpressions: [{key: a, operator: Exists, values: [b]}]}", "takes no values"}})
    CHECK(only_error(edited(with_gates(gate_named("a")), "{matchLabels: {app: db}}", each.first)) ==
          Containing{each.second});
}

TEST_CASE("S1: a policy that is cut after a guard's key does not lose the guard") {
  for (const std::string key : {"gates:", "start:", "finish:", "settled:", "field:"}) {
    CAPTURE(key);
    CHECK(refusal(whole_gate().substr(0, whole_gate().find(key) + key.size())) == Containing{"has no value"});
  }
}

TEST_CASE("all the faults of a gate come in one run, each at its line") {
  const auto loaded =
      load_text(edited(edited(edited(whole_gate(), "2s", "0s"), "18083", "x"), "ConfigMap", "Secret"));
  std::vector<int> lines;
  lines.reserve(loaded.diagnostics.size());
  for (const auto& diagnostic : loaded.diagnostics) lines.push_back(diagnostic.line);
  CHECK(lines == std::vector{53, 66, 75});
}

TEST_CASE("what looks meant as a placeholder, and a field that any value fits, are warnings") {
  for (const auto* call :
       {"exec: {command: [a, '{podName}']}", "http: {port: 1, path: '/{podName}'}",
        "http: {port: 1, headers: {A: '{podName}'}}", "http: {port: 1, body: {a: ['{podName}']}}",
        "http: {port: 1, field: {path: .a, equals: '{podName}'}}"})
    CHECK(only_warning(with_start(call)) == Containing{"Did you mean {pod}?"});
  CHECK(only_warning(with_until("http: {port: 1, field: {path: .ready}}")) == Containing{"even false"});
}

TEST_CASE("S30: a credential in a gate is refused, and is shown nowhere") {
  for (const auto* call :
       {"http: {port: 1, headers: {Authorization: Basic hunter2}}",
        "http: {port: 1, headers: {cookie: a=hunter2}}", "http: {port: 1, headers: {X-Api-Key: hunter2}}",
        "http: {port: 1, headers: {X-Login: Bearer hunter2}}",
        "http: {url: 'https://ada:hunter2@example.com'}", "http: {url: 'https://hunter2@example.com'}",
        "http: {port: 1, path: '/a?token=hunter2'}", "http: {port: 1, body: {login: {password: hunter2}}}",
        "http: {port: 1, body: 'user=a&password=hunter2'}",
        R"(http: {port: 1, body: '{"token": "hunter2"}'})",
        "object: {apiVersion: v1, kind: ConfigMap, name: a, patch: {data: {apiKey: hunter2}}}",
        "exec: {command: [sh, -c, 'PGPASSWORD=hunter2 psql']}",
        "exec: {command: [tool, --password, hunter2]}",
        "exec: {command: [psql, 'postgres://ada:hunter2@db/x']}",
        "exec: {command: [curl, -H, 'Authorization: Bearer hunter2']}"}) {
    CAPTURE(call);
    const auto error = only_error(with_start(call));
    CHECK(error == Containing{"logs in with `secret`"});
    CHECK(error.find("hunter2") == std::string::npos);
  }
}

TEST_CASE("a command may take a credential from its container") {
  for (const std::string script :
       {"PGPASSWORD=$PASSWORD psql", R"sh(PGPASSWORD="$(cat /run/password)" psql)sh", "psql --no-password db",
        "psql postgres://ada:${PW}@db:5432/x",
        R"(curl -H "Authorization: Bearer $TOKEN" http://localhost:80/a)",
        "tool --password-file /a --token /run/token", "psql --password -h db", "echo no token here"})
    CHECK(std::get<ExecCall>(only_gate(with_until("exec: {command: [sh, -c, '" + script + "']}")).until.what)
              .command.back() == script);
}

}  // namespace
}  // namespace repool::test
