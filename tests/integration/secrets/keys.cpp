#include "tests/integration/secrets/keys.hpp"

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/process/process.hpp"
#include "support/system.hpp"

namespace repool::test {

std::string output_of(const Lines& arguments, std::string_view input) {
  const auto result = run_process({arguments, {{"GIT_CONFIG_GLOBAL", "/dev/null"}}}, 2min, input);
  if (result.exit_code != 0) throw Error(join(arguments, " ") + ": " + result.errors);
  return result.output;
}

std::string make_ssh_key(Lines flags) {
  const TempDir folder;
  flags.insert(flags.begin(), {"ssh-keygen", "-q", "-f", folder.path() / "key"});
  output_of(flags);
  return read_file(folder.path() / "key");
}

std::string telling_line(const std::string& ssh_key) { return split(ssh_key, '\n').at(4); }

AgeKey::AgeKey() {
  output_of({"age-keygen", "-o", file()});
  recipient_ = trim(output_of({"age-keygen", "-y", file()}));
}

std::string AgeKey::binary(std::string_view text) const { return output_of({"age", "-r", recipient_}, text); }

std::string AgeKey::armoured(std::string_view text) const {
  return output_of({"age", "-a", "-r", recipient_}, text);
}

}  // namespace repool::test
