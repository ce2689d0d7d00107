repool_library(support PUBLIC repool_model Threads::Threads PRIVATE CURL::libcurl spdlog::spdlog OpenSSL::Crypto)
