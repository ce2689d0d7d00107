repool_library(diff PUBLIC repool_model)
