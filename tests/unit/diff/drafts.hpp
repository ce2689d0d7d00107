// Random manifests, and random changes to them.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "model/desired.hpp"

namespace repool::test {

struct DraftPool {
  std::string name;
  Role role = Role::Compute;
  int count = 1;
  std::vector<int> hosts;  // If there are any, it is static.
  int provider = 0;
  int image = 0;
  int label = 0;
};

struct Draft {
  Version version{1, 30, 0};
  std::vector<int> template_tags{0, 0};  // By provider.
  std::vector<DraftPool> pools;
  int max_unavailable = 1;
  bool in_place = false;
  int serial = 0;  // For new names and hosts.
};

Draft random_draft(std::mt19937& random);
// One to four changes, a few of which are forbidden.
Draft changed_draft(Draft draft, std::mt19937& random);
// Through YAML, in which every list, every map and the documents are in a random order.
Desired read_draft(const Draft& draft, std::mt19937& random);

}  // namespace repool::test
