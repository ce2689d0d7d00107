#include "manifest/validation/schema.hpp"

#include <fmt/format.h>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "embedded/input_manifest_schema.hpp"
#include "embedded/known_risks_schema.hpp"
#include "embedded/rollout_policy_schema.hpp"
#include "manifest/validation/yaml_to_json.hpp"
#include "model/spelling.hpp"
#include "model/text.hpp"

namespace repool::manifest {
namespace {

using Violation = valijson::ValidationResults::Error;

struct CompiledSchema {
  explicit CompiledSchema(nlohmann::json source) : json(std::move(source)) {
    valijson::SchemaParser(valijson::SchemaParser::kDraft7)
        .populateSchema(valijson::adapters::NlohmannJsonAdapter(json), compiled);
  }
  nlohmann::json json;
  valijson::Schema compiled;
};

nlohmann::json template_reference_schema() {
  const auto whole = nlohmann::json::parse(embedded::input_manifest_schema);
  auto part = whole.at("definitions").at("templateGitReference");
  part["definitions"] = whole.at("definitions");
  return part;
}

// Each is compiled when it is first needed.
const CompiledSchema& schema_named(SchemaName name) {
  if (name == SchemaName::InputManifest) {
    static const CompiledSchema manifest(nlohmann::json::parse(embedded::input_manifest_schema));
    return manifest;
  }
  if (name == SchemaName::RolloutPolicy) {
    static const CompiledSchema policy(nlohmann::json::parse(embedded::rollout_policy_schema));
    return policy;
  }
  if (name == SchemaName::KnownRisks) {
    static const CompiledSchema risks(nlohmann::json::parse(embedded::known_risks_schema));
    return risks;
  }
  static const CompiledSchema reference(template_reference_schema());
  return reference;
}

// What a violation is about.
struct Subject {
  Field* field;
  const nlohmann::json* value;
  Shape shape;
};

// valijson gives the way there as "<root>", "[spec]", "[providers]", "[0]". Nothing if the field has already
// been rejected.
std::optional<Subject> follow(Subject subject, const std::vector<std::string>& context) {
  for (std::size_t step = 1; step < context.size() && *subject.field; ++step) {
    const auto key = context[step].substr(1, context[step].size() - 2);
    auto& children = subject.field->children;
    if (subject.value->is_array()) {
      const auto index = std::stoul(key);
      subject = {&children.at(index), &subject.value->at(index), subject.shape.child().value()};
    } else {
      subject = {&*std::ranges::lower_bound(children, key, {}, &Field::key), &subject.value->at(key),
                 subject.shape.child(key).value()};
    }
  }
  return *subject.field ? std::optional(subject) : std::nullopt;
}

std::string how_to_write(const Shape& shape) {
  if (const auto& own = shape["typeErrorMessage"]; own.is_string()) return own.get<std::string>();
  const auto type = shape.type();
  if (type == "array") {
    return shape["minItems"].is_null() ? "Put `- ` before each item, or write [] for none."
                                       : "Put `- ` before each item.";
  }
  if (type == "object") return "Put its fields below it, indented, as `key: value`.";
  if (type == "integer") return "Write digits only, with no unit and no leading zero.";
  return type == "boolean" ? "Write true or false." : "Quote text that has brackets or `: ` in it.";
}

bool is_written_as_null(const Field& field) {
  const auto written = std::string_view(field.position.source->text).substr(field.position.offset, 4);
  return field.position.line == field.key_position.line &&
         (written.starts_with('~') || lower_case(written) == "null");
}

void explain_type(const Subject& subject, DiagnosticCollector& collector) {
  auto& field = *subject.field;
  const auto type = subject.shape.type();
  const bool scalar_wanted = type != "array" && type != "object";
  const std::string_view wanted = type == "array"     ? "a list"
                                  : type == "object"  ? "a map"
                                  : type == "integer" ? "a whole number"
                                  : type == "boolean" ? "true or false"
                                                      : "text";
  if (subject.value->is_null() && type == "string" && is_written_as_null(field)) {
    reject(field, collector, "has no value; it must be text",
           "To YAML, null and ~ mean no value. Quote them to have the text.");
  } else if (subject.value->is_null()) {
    reject(field, collector, fmt::format("has no value; it must be {}", wanted),
           "A file that was cut short looks like this." +
               (scalar_wanted ? "" : " " + how_to_write(subject.shape)));
  } else if ((type == "integer" && parse_whole_number(field.text)) ||
             (type == "boolean" && parse_flag(field.text))) {
    reject(field, collector, fmt::format("must be {}, but {} is quoted text", wanted, in_quotes(field.text)),
           "Take the quotes away.");
  } else {
    const auto found = subject.value->is_array()    ? "a list"
                       : subject.value->is_object() ? "a map"
                       : scalar_wanted              ? in_quotes(field.text)
                                                    : "text";
    reject(field, collector, fmt::format("must be {}, not {}", wanted, found), how_to_write(subject.shape));
  }
}

void explain_missing(const Subject& subject, const std::string& key, DiagnosticCollector& collector) {
  const auto wanted = subject.shape.child(key).value();
  const auto& description = subject.shape["properties"].at(key).value("description", "");
  collector.error(subject.field->key_position, fmt::format("{} has no {}", name_of(*subject.field), key),
                  fmt::format("Add {}, or check whether the file was cut short. {}", key,
                              description.empty() ? how_to_write(wanted) : description));
}

// Says it in the user's terms. valijson tells its constraints apart only by their wording.
void explain(const Subject& subject, std::string_view violation, DiagnosticCollector& collector) {
  auto& field = *subject.field;
  const auto& shape = subject.shape;
  const auto written = in_quotes(field.text);
  if (violation.starts_with("Missing required property")) {
    const auto start = violation.find('\'') + 1;
    explain_missing(subject, std::string(violation.substr(start, violation.rfind('\'') - start)), collector);
  } else if (violation.starts_with("Failed to match expected value") && subject.value->is_boolean()) {
    reject(field, collector,
           fmt::format("cannot be true together with `{}`", shape["conflictsWith"].get<std::string>()),
           shape["conflictErrorMessage"].get<std::string>());
  } else if (violation.starts_with("Value type not permitted") ||
             violation.starts_with("Failed to match expected value") ||
             (violation.starts_with("Failed to match") && !subject.value->is_string())) {
    explain_type(subject, collector);
  } else if (violation.starts_with("Failed to match against any enum")) {
    reject(field, collector, "cannot be " + written,
           suggestion(field.text, shape["enum"].get<std::vector<std::string>>()));
  } else if (violation.starts_with("Failed to match regex")) {
    reject(field, collector,
           fmt::format("is {}, which is not {}", written, shape["title"].get<std::string>()),
           shape["patternErrorMessage"].get<std::string>());
  } else if (violation.starts_with("Expected number")) {
    reject(field, collector, "cannot be " + shortened(field.text),
           fmt::format("Give a number from {} to {}.", shape["minimum"].dump(), shape["maximum"].dump()));
  } else if (violation.starts_with("String should be no fewer")) {
    reject(field, collector, "is empty", "Give it a value.");
  } else if (violation.starts_with("Array should contain no fewer")) {
    const auto& meaning = shape["description"];
    reject(field, collector, "is empty",
           "Name at least one." + (meaning.is_null() ? "" : " " + meaning.get<std::string>()));
  } else if (!violation.starts_with("Failed to validate")) {  // Those only repeat a fault further down.
    reject(field, collector, "does not fit the schema", std::string(violation));
  }
}

}  // namespace

Field check_schema(const YamlNode& document, SchemaName name, DiagnosticCollector& collector) {
  const auto& schema = schema_named(name);
  const Shape shape(schema.json, schema.json);
  Field root;
  const auto json = convert(document, shape, root, collector);

  thread_local valijson::Validator validator;  // It keeps the patterns that it has compiled.
  valijson::ValidationResults violations;
  const bool valid =
      validator.validate(schema.compiled, valijson::adapters::NlohmannJsonAdapter(json), &violations);
  for (const Violation& violation : violations) {
    if (const auto subject = follow({&root, &json, shape}, violation.context)) {
      explain(*subject, violation.description, collector);
    }
  }
  if (!valid && !collector.has_errors()) reject(root, collector, "does not fit the schema", "");
  return root;
}

}  // namespace repool::manifest
