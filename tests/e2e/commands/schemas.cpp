#include "tests/e2e/commands/schemas.hpp"

#include <nlohmann/json.hpp>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::test {
namespace {

void forbid_undescribed_fields(nlohmann::json& schema) {
  if (!schema.is_object()) return;
  for (auto& part : schema) forbid_undescribed_fields(part);
  if (schema.contains("required")) schema["additionalProperties"] = false;
}

}  // namespace

Lines schema_violations(const std::string& output, const std::string& schema) {
  using Adapter = valijson::adapters::NlohmannJsonAdapter;
  auto definition = nlohmann::json::parse(read_file(REPOOL_SOURCE_DIR "/schema/" + schema + ".schema.json"));
  forbid_undescribed_fields(definition);
  valijson::Schema compiled;
  valijson::SchemaParser().populateSchema(Adapter(definition), compiled);
  const auto document = nlohmann::json::parse(output);
  valijson::ValidationResults results;
  valijson::Validator().validate(compiled, Adapter(document), &results);
  Lines violations;
  for (const auto& error : results) violations.push_back(join(error.context, "") + ": " + error.description);
  return violations;
}

nlohmann::json checked_json(const std::string& output, const std::string& schema) {
  CHECK(schema_violations(output, schema) == Lines{});
  return nlohmann::json::parse(output);
}

}  // namespace repool::test
