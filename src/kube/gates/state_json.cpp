#include "kube/gates/state_json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <concepts>

#include "kube/objects/fields.hpp"
#include "model/error.hpp"

namespace repool::kube {
namespace {

// Each of these names a type's fields once, for both writing and reading.
void each_field(FieldTest& test, auto& field) {
  field("path", test.path);
  field("in", test.one_of);
  field("notIn", test.none_of);
}

void each_field(ExecCall& call, auto& field) {
  field("container", call.container);
  field("command", call.command);
}

void each_field(HttpCall& call, auto& field) {
  field("port", call.port);
  field("path", call.path);
  field("url", call.url);
  field("method", call.method);
  field("headers", call.headers);
  field("body", call.body);
  field("secret", call.secret);
  field("statuses", call.statuses);
  field("field", call.field);
  field("orBodyContains", call.or_body_contains);
}

void each_field(ObjectCall& call, auto& field) {
  field("apiVersion", call.api_version);
  field("kind", call.kind);
  field("namespace", call.ns);
  field("name", call.name);
  field("labelSelector", call.label_selector);
  field("where", call.where);
  field("mayBeNone", call.may_be_none);
  field("field", call.field);
  field("patch", call.patch);
}

void each_field(GateCall& call, auto& field) {
  field.template alternative<ExecCall>("exec", call);
  field.template alternative<HttpCall>("http", call);
  field.template alternative<ObjectCall>("object", call);
  field("timeout", call.timeout);
}

void each_field(Owner& owner, auto& field) {
  field("kind", owner.kind);
  field("name", owner.name);
  field("uid", owner.uid);
}

void each_field(GateState& gate_state, auto& field) {
  field("gate", gate_state.gate);
  field("namespace", gate_state.ns);
  field("pod", gate_state.pod);
  field("podUid", gate_state.pod_uid);
  field("node", gate_state.node);
  field("owner", gate_state.owner);
  field("peers", gate_state.peers);
  field("stage", gate_state.stage);
  field("manual", gate_state.manual);
  field("finish", gate_state.finish);
}

class FormWriter {
 public:
  template <typename Record>
  static nlohmann::json write(Record& record) {
    FormWriter writer;
    each_field(record, writer);
    return std::move(writer.object_);
  }

  template <typename Value>
  void operator()(const char* name, Value& value) {
    object_[name] = value;
  }
  template <typename Record>
  void operator()(const char* name, std::optional<Record>& record) {
    object_[name] = record ? write(*record) : nlohmann::json();
  }
  void operator()(const char* name, Duration value) { object_[name] = format_duration(value); }
  void operator()(const char* name, GateStage value) { object_[name] = to_string(value); }

  template <typename Kind>
  void alternative(const char* name, GateCall& call) {
    if (auto* what = std::get_if<Kind>(&call.what)) object_[name] = write(*what);
  }

 private:
  nlohmann::json object_;
};

class FormReader {
 public:
  template <typename Record>
  static Record read(const nlohmann::json& object) {
    Record record;
    FormReader reader(object);
    each_field(record, reader);
    if (std::same_as<Record, GateCall> && reader.alternatives_ != 1)
      throw Error("its call is of no known kind");
    return record;
  }

  template <typename Value>
  void operator()(const char* name, Value& value) {
    try {
      object_.at(name).get_to(value);
    } catch (const nlohmann::json::exception&) {
      refuse(name);
    }
  }
  template <typename Record>
  void operator()(const char* name, std::optional<Record>& record) {
    if (!object_.contains(name)) refuse(name);
    if (const auto& value = object_.at(name); !value.is_null()) record = read<Record>(value);
  }
  void operator()(const char* name, Duration& value) { value = parsed(name, parse_duration); }
  void operator()(const char* name, GateStage& value) { value = parsed(name, parse_gate_stage); }

  template <typename Kind>
  void alternative(const char* name, GateCall& call) {
    if (!object_.contains(name)) return;
    call.what = read<Kind>(object_.at(name));
    ++alternatives_;
  }

 private:
  explicit FormReader(const nlohmann::json& object) : object_(object) {}

  [[noreturn]] static void refuse(const char* name) {
    throw Error(fmt::format("its field \"{}\" is missing or malformed", name));
  }

  template <typename Value>
  Value parsed(const char* name, std::optional<Value> (*parse)(std::string_view)) const {
    const auto value = parse(text_at(object_, {name}));
    if (!value) refuse(name);
    return *value;
  }

  const nlohmann::json& object_;
  int alternatives_ = 0;
};

}  // namespace

std::string gate_state_text(const GateState& gate_state) {
  auto copy = gate_state;
  return to_json_text(FormWriter::write(copy));
}

GateState gate_state_from(const std::string& text) {
  const auto object = parse_or_null(text);
  if (!object.is_object()) throw Error("its data is not a JSON object");
  return FormReader::read<GateState>(object);
}

}  // namespace repool::kube
