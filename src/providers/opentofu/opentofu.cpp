#include "providers/opentofu/opentofu.hpp"
