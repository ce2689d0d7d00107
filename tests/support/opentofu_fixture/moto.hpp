// moto, which stands in for AWS, and the real AWS provider. Starting either moves this program, for good,
// into a network namespace that has only loopback; unless it is root, it may have no other thread at that
// moment.
#pragma once

#include <memory>
#include <string>

#include "support/http/client.hpp"
#include "tests/support/opentofu_fixture/bench.hpp"

namespace repool::test {

class Moto {
 public:
  static constexpr auto region = "eu-west-1";
  static constexpr auto image = "ami-12c6146b";

  Moto();

  std::string url() const { return url_; }
  // Both return the answer's body, and throw if it is a failure. `query` is as "Action=DescribeVpcs".
  std::string ec2(const std::string& query);
  std::string s3(const std::string& method, const std::string& path, const std::string& body = {});

 private:
  std::string send(const std::string& service, http::Request request);

  TempDir folder_;
  std::string url_;
  std::unique_ptr<Process> server_;
  http::Client client_;
};

// One process that serves all of a bench's commands while this lives. Started anew for each, as is usual, the
// provider takes half a minute of CPU for one plan and apply.
class SharedAwsProvider {
 public:
  explicit SharedAwsProvider(const TofuBench& bench);
  ~SharedAwsProvider();

 private:
  TempDir folder_;
  std::filesystem::path attachment_;
  std::unique_ptr<Process> provider_;
  std::unique_ptr<Process> cache_;
};

// What stands between each <TAG> and </TAG>.
Lines xml_values(const std::string& xml, const std::string& tag);

}  // namespace repool::test
