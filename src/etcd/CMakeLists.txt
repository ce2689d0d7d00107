repool_library(etcd PUBLIC repool_support nlohmann_json::nlohmann_json PRIVATE OpenSSL::Crypto)
